{{- $controller := include "reviewrun.user" (dict "root" . "component" "controller") }}
{{- $gateway := include "reviewrun.user" (dict "root" . "component" "gateway") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reviewrun-sandboxes
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: ["", networking.k8s.io]
        apiVersions: ["*"]
        operations: ["*"]
        resources: [namespaces/*, pods/*, serviceaccounts/*, resourcequotas/*, networkpolicies/*, secrets/*]
  matchConditions:
    - name: controller
      expression: request.userInfo.username == '{{ $controller }}'
  variables:
    - name: touched
      expression: "request.resource.resource == 'namespaces' ? [dyn(object), dyn(oldObject)] : [dyn(namespaceObject)]"
  validations:
    - message: reviewrun's controller may write only to its own sandboxes
      expression: >-
        variables.touched.exists(n, n != null) && variables.touched.all(n, n == null ||
          n.metadata.name == 'reviewrun-sandbox-' + n.metadata.?labels[?'reviewrun.dev/run-uid'].orValue('') &&
          n.metadata.?labels[?'pod-security.kubernetes.io/enforce'].orValue('') == 'restricted' &&
          n.metadata.?labels[?'pod-security.kubernetes.io/enforce-version'].orValue('latest') == 'latest')
---
# A wildcard role in a team's namespace must not be enough to forge a result.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: reviewrun-authorship
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [reviewrun.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [reviewreports, reviewrecords, reviewwaivers, reviewdisputes, reviewruns/status, reviewrepositories/status, revieworganizations/status]
  variables:
    - {name: kind, expression: request.resource.resource}
    - {name: user, expression: request.userInfo.username}
    - name: untouched
      expression: >-
        oldObject != null && dyn(object).spec == dyn(oldObject).spec &&
          dyn(object).metadata.?labels[?'reviewrun.dev/inputs'] == dyn(oldObject).metadata.?labels[?'reviewrun.dev/inputs']
    # The check names no namespace, so a wildcard role inside one does not pass it.
    - name: restores
      expression: >-
        request.operation == 'CREATE' && authorizer.group('reviewrun.dev').resource(variables.kind).check('restore').allowed()
  validations:
    - message: only reviewrun's gateway writes ReviewReports
      expression: variables.kind != 'reviewreports' || variables.user == '{{ $gateway }}' || variables.untouched
    - message: only reviewrun's controller writes ReviewRecords
      expression: >-
        variables.kind != 'reviewrecords' || variables.user == '{{ $controller }}' || variables.untouched || variables.restores
    - message: only reviewrun's controller writes a ReviewRun's status, a ReviewRepository's or a ReviewOrganization's
      expression: >-
        !(variables.kind in ['reviewruns', 'reviewrepositories', 'revieworganizations']) || variables.user == '{{ $controller }}'
    - messageExpression: "'spec.by must be your own name in this cluster: ' + variables.user"
      # Only the controller vouches for a forge's user, and for anyone else only as it brings an archived record back.
      expression: >-
        !(variables.kind in ['reviewwaivers', 'reviewdisputes']) || variables.untouched || dyn(object).spec.by == variables.user ||
          variables.user == '{{ $controller }}' &&
            (dyn(object).spec.by.matches('^(github|gitea|gitlab):') || dyn(object).metadata.?annotations[?'reviewrun.dev/restored'].hasValue()) ||
          variables.restores
{{- range list "reviewrun-sandboxes" "reviewrun-authorship" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ . }}
spec:
  policyName: {{ . }}
  validationActions: [Deny]
{{- end }}
