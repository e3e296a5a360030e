# OpenTofu feeds Pulumi, which feeds Ansible. All that they make is two files in `folder`.
apiVersion: cairn/v1
kind: InfrastructureStack
metadata: {name: net}
spec:
  type: OPENTOFU
  git: {folder: net}
  variables: {folder: /tmp, domain: example.com}
---
apiVersion: cairn/v1
kind: InfrastructureStack
metadata: {name: app}
spec:
  type: PULUMI
  git: {folder: app}
  imports:
    - stackRef: {name: net}
  variables:
    path: "{{ imports.net.folder }}/app.txt"
    hosts: "{{ imports.net.hosts }}"
    password: "{{ imports.net.password }}"
---
apiVersion: cairn/v1
kind: InfrastructureStack
metadata: {name: site}
spec:
  type: ANSIBLE
  git: {folder: site}
  imports:
    - stackRef: {name: app}
  configuration:
    ansible: {inventory: hosts.ini, deletePlaybook: delete.yaml}
  variables:
    path: "{{ imports.app.path | replace: 'app.txt', 'site.txt' }}"
    url: "{{ imports.app.url }}"
    login: "{{ imports.app.login }}"
