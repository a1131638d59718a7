# Without this file in the home folder, Ray asks the clouds' metadata addresses where it runs.
provider:
  type: local
