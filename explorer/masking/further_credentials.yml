# What Kingfisher's own rules leave out, since they want a key's exact length or its partner beside it.
rules:
  - name: AWS access key id
    id: explorer.aws-access-key-id
    pattern: '\b((?:AKIA|ASIA)[A-Z0-9]{16})\b'
    min_entropy: 3.0
  - name: API key
    id: explorer.api-key
    pattern: '\b(sk-(?:ant-|proj-|svcacct-|admin-|or-)?[A-Za-z0-9_-]{20,200})'
    min_entropy: 4.0
    pattern_requirements: { min_digits: 1, min_uppercase: 1, min_lowercase: 1 }
  - name: Password in a URL
    id: explorer.password-in-a-url
    pattern: '\b[a-z][a-z0-9+]{1,20}://[^\s:/@"''<>]{0,64}:([^\s/@"''<>$\{\}%*\[][^\s/@"''<>]{5,100})@[A-Za-z0-9]'
    min_entropy: 2.5
    pattern_requirements: { min_digits: 1 }
  - name: Authorization header
    id: explorer.authorization-header
    pattern: '(?i)\b(?:bearer|authorization["'']?[:=] ?["'']?(?:basic|token)) ([A-Za-z0-9._~+/=-]{20,400})'
    min_entropy: 3.5
    pattern_requirements: { min_digits: 1 }
  - name: Value named as a secret
    id: explorer.named-secret
    pattern: '(?i)(?:secret|(?:api|secret|access|private)[_ -]?key|(?:access|auth|api|refresh|bot)[_ -]?token|_token)(?: *["''])?(?: ?[:=] *| is )["'']?([A-Za-z0-9_+/=-]{20,200})(?:[\s"'',;&`\\]|\.\s|\.?$)'
    min_entropy: 3.5
    pattern_requirements: { min_digits: 2 }
  - name: Password
    id: explorer.password
    pattern: '(?i)(?:password|passwd|passphrase)(?: ?[:=] *| is )([^\s"''`\\()\[\]{}<>$%*][^\s"''`\\()\[\]{}<>]{6,100}[^\s"''`\\()\[\]{}<>.,;])[.,;]?(?:[\s"''`\\]|$)'
    min_entropy: 2.7
    pattern_requirements: { min_digits: 1 }
  - name: Password in quotes
    id: explorer.password.quoted
    pattern: '(?i)(?:password|passwd|passphrase)(?: *["''])?(?: ?[:=] *| is +| will be +)["'']([^\s"''<$\{][^\s"'']{7,100}) *["'']'
    min_entropy: 2.7
    pattern_requirements: { min_digits: 1 }
