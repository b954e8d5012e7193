- id: playground-doctor
  name: playground doctor
  description: Finds faults in the source that calls Gemini. It runs no code and sends nothing.
  entry: playground doctor . --allow-empty
  language: python
  files: \.(py|ipynb|[cm]?[jt]s|[jt]sx|json|ya?ml)$
  pass_filenames: false
