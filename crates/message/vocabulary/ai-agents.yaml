domain: ai-agents
description: Language models, agent protocols and retrieval.
entries:
  - term: LLM
    expansion: large language model
    example: LLM spend down 30%
  - term: MCP
    expansion: Model Context Protocol
    example: tickets MCP server live
  - term: A2A
    expansion: Agent-to-Agent
    example: A2A card published
    notes: The transport protocol, not this language.
  - term: RAG
    expansion: retrieval augmented generation
    example: RAG index rebuilt
  - term: KV
    expansion: key-value store
    example: move sessions to KV
    notes: Not a key vault.
