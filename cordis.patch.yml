- insert:
    - id: slipstream
      name: dsh-slipstream/plugin
