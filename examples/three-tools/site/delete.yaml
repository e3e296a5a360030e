- hosts: all
  gather_facts: false
  tasks:
    - name: Remove the settings
      ansible.builtin.file: {path: "{{ path }}", state: absent}
