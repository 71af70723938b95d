# Settings that every asset starts from. An asset's own front-matter or decorator wins.
defaults:
  owner: data-team
  timeout: 10m
