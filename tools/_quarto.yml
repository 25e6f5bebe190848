project:
  type: website

format:
  html:
    theme: cosmo
    grid: {body-width: 980px}
    toc: true
    toc-depth: 2
    code-overflow: wrap
    format-links: false
    from: markdown+gfm_auto_identifiers

website:
  search: true
  page-navigation: true
  sidebar:
    style: docked
    search: true
    collapse-level: 1

metadata-files: [nbdev.yml, sidebar.yml]
