resource "random_password" "owner" {
  length = 24
}

output "host" {
  value = "db-1.internal"
}

output "zones" {
  value = ["a", "b"]
}

output "password" {
  value     = random_password.owner.result
  sensitive = true
}
