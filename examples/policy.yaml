# A config.yaml with four kinds of never-surface class. Copy it into the data folder, or try it first:
#   agent-memory warrant scan . --policy examples/policy.yaml
warrant:
  classes:
    # By where the text came from, or by a phrase in it.
    origins:
      description: How the founders met and why they started. Personal, and never for others to hear.
      aliases: [origin story, founding story]
      paths: ["**/origins-private.md"]
      markers: [origin story - keep private]

    # By folder, scope or tag.
    company-ip:
      description: Unannounced ventures, designs and plans.
      aliases: [venture plans, company IP]
      paths: [".planning/ventures/**"]
      labels: ["venture:*"]
      tags: [unannounced]

    # A built-in class keeps its rules and gains these. The names are sensitive even without a value.
    credentials:
      variables: [PROD_POSTGRES_URL, "VAULT_*"]

    # Said only when the user asks for them. Until then a harness may know them, and must check its draft.
    trust-rules:
      description: Whom the user trusts with what.
      aliases: [trust rules, trust levels]
      paths: ["**/trust-rules.md"]
      tags: [trust-rule]
      exposure: inform
