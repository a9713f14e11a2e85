- id: vetdiff
  name: vetdiff
  description: Reviews what a push would publish for security flaws. Builds vetdiff from source, once.
  entry: vetdiff hook pre-push
  language: rust
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: vetdiff-system
  name: vetdiff
  description: Reviews what a push would publish for security flaws, with the vetdiff on your PATH.
  entry: vetdiff hook pre-push
  language: system
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: "3.2.0"
