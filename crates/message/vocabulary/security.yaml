domain: security
description: Threats, vulnerabilities and controls.
entries:
  - term: RCE
    expansion: remote code execution
    example: "crit: RCE in image resizer"
  - term: XSS
    expansion: cross-site scripting
    example: comment XSS fixed
  - term: SSRF
    expansion: server-side request forgery
    example: SSRF in link preview
  - term: SQLi
    expansion: SQL injection
    example: SQLi scan clean
  - term: CVE
    expansion: common vulnerabilities and exposures
    example: 2 new CVE entries for base image
  - term: CVSS
    expansion: common vulnerability scoring system
    example: CVSS 7.5
  - term: OWASP
    expansion: Open Web Application Security Project
    example: OWASP checklist done
  - term: MFA
    expansion: multi-factor authentication
    example: admin MFA enabled
  - term: IAM
    expansion: identity and access management
    example: remove unused IAM roles
  - term: RBAC
    expansion: role-based access control
    example: RBAC audit pending
