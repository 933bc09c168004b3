hooks:
  pre_tool_call:
    - command: /opt/decisis/bin/python /opt/decisis/decisis.py hook hermes --timeout 10 --home /home/dev/decisis
      timeout: 10
