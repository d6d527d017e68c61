# Read only when no other config is given. README.md beside this file lists every key.
sets:
  - name: torch 2.10.0
    packages: [python@3.13, torch@2.10.0]
  - name: torch 2.14.1
    packages: [python@3.13, torch@2.14.1]
