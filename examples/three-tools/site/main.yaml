- hosts: all
  gather_facts: false
  tasks:
    - name: Write the settings
      ansible.builtin.copy:
        dest: "{{ path }}"
        content: "url={{ url }}\nlogin={{ login }}\n"
        mode: "0644"
    - ansible.builtin.set_stats:
        data: {health: "{{ url }}/health"}
        aggregate: false
