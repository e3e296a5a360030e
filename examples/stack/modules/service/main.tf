variable "subnet" {
  type = string
}

resource "random_pet" "name" {
  keepers = { subnet = var.subnet }
}

output "name" {
  value = random_pet.name.id
}
