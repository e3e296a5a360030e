variable "environment" {
  type = string
}

variable "zones" {
  type = number
}

resource "random_id" "subnet" {
  count       = var.zones
  prefix      = "${var.environment}-"
  byte_length = 2
}

output "subnets" {
  value = toset(random_id.subnet[*].hex)
}
