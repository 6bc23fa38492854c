# A text-to-SQL agent's knowledge of one database. run.py loads this file.

secrets: [SHOP_URL]

types:
  # The entity is a table, the key a column, and the value its type.
  schema.column:
    fresh_for: 1h
    expire_after: 1d
  # The key is a question, and the value the SQL that answers it.
  saved.query:
    fresh_for: 1d
    expire_after: 30d
    checker: prove

checkers:
  prove:
    type: sql
    url: "{secret.SHOP_URL}"
    prove: true

  # Each database has its own catalogue, so the agent names one of these with each column.
  sqlite.column:
    type: sql
    url: "{secret.SHOP_URL}"
    query: SELECT lower(type) FROM pragma_table_info({entity}) WHERE name = {key}
    no_rows: absent
  postgresql.column:
    type: sql
    url: "{secret.SHOP_URL}"
    query: >-
      SELECT format_type(atttypid, atttypmod) FROM pg_attribute
      WHERE attrelid = to_regclass({entity}) AND attname = {key}
    no_rows: absent
