# Load with: manage.py policy load examples/policy.yaml

types:
  package.version:
    fresh_for: 12h
    expire_after: 7d
    checker: pypi
  medication.dose:
    fresh_for: 4h
    expire_after: 8h
    strict: true

checkers:
  # Rechecks a fact such as entity "django", key "latest".
  pypi:
    type: http
    url: "https://pypi.org/pypi/{entity}/json"
    select: $.info.version
    absent_on: [404]
    timeout: 5s

sources:
  "tool:quote":
    reliability: 0.9
