repo: weather
defaults:
  owner: data-eng
  tags: [weather]
