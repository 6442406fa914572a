# Values for GKE, which can forbid bindings to system:authenticated.
storage:
  # The second is a Google group of everyone who uses reviewrun.
  readerGroups: ["system:serviceaccounts", developers@acme.example]
