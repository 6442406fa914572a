- id: reviewrun
  name: reviewrun
  description: Review the commits being pushed. Builds reviewrun with cargo.
  entry: reviewrun hook pre-push
  language: rust
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
- id: reviewrun-system
  name: reviewrun
  description: Review the commits being pushed, with the reviewrun on PATH.
  entry: reviewrun hook pre-push
  language: system
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  verbose: true
  minimum_pre_commit_version: 3.2.0
