repo: forecast
defaults:
  owner: data-science
