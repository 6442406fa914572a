# Values for OpenShift. They fit the constraint restricted-v2, so nothing more need be granted.
assignedUserIds: true
storage:
  readerGroups: ["system:serviceaccounts", "system:authenticated:oauth"]
