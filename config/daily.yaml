# What `abreast daily` reads when it is given no config. See docs/daily.md.
sets:
  # Pinned, so it keeps its lock from day to day, and every day's ratio is against the same thing.
  - name: pinned
    packages: [python@3.13, torch@2.10.0]
  # Floating, so it is solved anew on each call. A branch works too: torch#main.
  - name: newest
    packages: [python@3.13, torch]
suites: [training, nn, models]
history:
  threshold: 5%
  keep_environments: 30d
  # keep_samples: 365d
  # on_change: mail -s "Abreast: something changed" me@example.org
