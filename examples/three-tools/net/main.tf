variable "folder" { type = string }
variable "domain" { type = string }

resource "random_password" "database" {
  length  = 20
  special = false
}

output "folder" { value = var.folder }
output "hosts" { value = ["www.${var.domain}", "api.${var.domain}"] }

output "password" {
  value     = random_password.database.result
  sensitive = true
}
