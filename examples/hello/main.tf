variable "audience" {
  type    = string
  default = "world"
}

resource "terraform_data" "greeting" {
  input = "Hello, ${var.audience}!"
}

output "greeting" {
  value = terraform_data.greeting.output
}
