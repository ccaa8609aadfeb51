openapi: 3.1.0
info:
  title: icepin serve
  version: "1"
  description: >-
    icepin's own routes: lookups by key, searches by words or vectors, indexes, and the server's
    status. The server's other routes follow the specifications of Iceberg's REST catalog and of
    Lance's namespaces. serve.md is the manual.


    A server can forward to a REST catalog, as forwarding.md describes. The routes under /v1 are
    then also served under that catalog's prefix. Callers send their own token for that catalog,
    and an error may come from that catalog.
servers:
  - url: http://127.0.0.1:8181
security:
  - {}
  - token: []

paths:
  /v1/namespaces/{namespace}/tables/{table}/rows:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: getRows
      summary: Look up the rows of one key
      parameters:
        - name: key
          in: query
          required: true
          description: One parameter key.COLUMN=VALUE for each column of the key. COLUMN is a name, or an expression such as lower(email).
          style: form
          explode: true
          schema:
            type: object
            minProperties: 1
            propertyNames: {pattern: '^key\.'}
            additionalProperties: {type: string}
          example: {key.order_id: "42"}
        - name: columns
          in: query
          description: The columns to return, separated by commas. By default all.
          schema: {type: string}
        - name: ignore-case
          in: query
          description: Match text in any letter case.
          schema: {type: boolean}
        - name: index
          in: query
          description: Fail unless this index can be used.
          schema: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Rows"}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: queryRows
      summary: Find rows by keys, by a filter, by both, or by a search
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                keys:
                  description: Each key is an object that maps columns to values. All keys must have the same columns.
                  type: [array, "null"]
                  items:
                    type: object
                    minProperties: 1
                    maxProperties: 32
                    additionalProperties: {type: [string, integer, boolean, "null"]}
                where:
                  description: A subset of SQL's WHERE, of at most 16 KiB.
                  type: [string, "null"]
                columns: {type: [array, "null"], minItems: 1, items: {type: string}}
                ignore-case: {type: [boolean, "null"]}
                order-by:
                  description: Sorts the rows, by terms such as "ts desc nulls first".
                  type: [array, "null"]
                  minItems: 1
                  maxItems: 32
                  items: {type: string}
                search:
                  description: >-
                    Searches the column `on`. With `text`, it gives the rows that rank highest for
                    the words, and adds the column _score. With `near`, it gives the nearest rows,
                    and adds _distance. `limit` is then 10 by default. The limit times the number
                    of queries may not exceed the server's --max-keys.
                  type: [object, "null"]
                  additionalProperties: false
                  required: ["on"]
                  properties:
                    "on": {type: string}
                    text: {type: [string, "null"]}
                    language: {type: [string, "null"]}
                    near:
                      description: A query vector, or a list of them. With a list, each row has _key, the number of its query from 0.
                      type: [array, "null"]
                      minItems: 1
                      items: {type: [number, array], items: {type: number}}
                    metric: {enum: [cosine, l2, dot, null]}
                    recall: {type: [number, "null"], exclusiveMinimum: 0, maximum: 1}
                    exact: {type: [boolean, "null"]}
                limit: {type: [integer, "null"], minimum: 0}
                index: {type: [string, "null"]}
      responses:
        "200": {$ref: "#/components/responses/Rows"}
        default: {$ref: "#/components/responses/Error"}

  /v1/namespaces/{namespace}/tables/{table}/indexes:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    get:
      operationId: listIndexes
      summary: The indexes of a table
      responses:
        "200":
          description: All of the table's indexes, in one page.
          content:
            application/json:
              schema:
                type: object
                required: [table-uuid, indexes]
                properties:
                  table-uuid: {type: [string, "null"]}
                  indexes:
                    type: array
                    items:
                      type: object
                      required: [name, metadata-location, owner]
                      properties:
                        name: {type: string}
                        metadata-location: {type: string}
                        owner: {enum: [catalog, storage]}
        default: {$ref: "#/components/responses/Error"}
    post:
      operationId: createIndex
      summary: Define an empty index, which a later refresh or commit fills
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [name]
              oneOf: [{required: [key-column-ids]}, {required: [key-columns]}]
              properties:
                name: {type: string}
                key-columns:
                  description: Names, or expressions such as lower(email).
                  type: array
                  minItems: 1
                  items: {type: string}
                key-column-ids: {$ref: "#/components/schemas/FieldIds"}
                included-column-ids: {$ref: "#/components/schemas/FieldIds"}
                type: {type: string, default: SCALAR, description: "SCALAR, TERM or VECTOR."}
                transform-function:
                  description: >-
                    For SCALAR, identity (the default), bucket[N] or hilbert. For TERM, words (the
                    default), words[LANGUAGE] or ngrams. For VECTOR, rabitq[cosine] (the default),
                    rabitq[l2] or rabitq[dot].
                  type: string
                properties: {$ref: "#/components/schemas/Properties"}
                format-version: {const: 1}
                table-uuid: {type: string, description: Fail unless the table has this UUID.}
      responses:
        "200": {$ref: "#/components/responses/Index"}
        default: {$ref: "#/components/responses/Error"}

  /v1/namespaces/{namespace}/tables/{table}/register-index:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
    post:
      operationId: registerIndex
      summary: Register an existing index by its metadata file
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [name, metadata-location]
              properties:
                name: {type: string}
                metadata-location: {type: string}
      responses:
        "200": {$ref: "#/components/responses/Index"}
        default: {$ref: "#/components/responses/Error"}

  /v1/namespaces/{namespace}/tables/{table}/indexes/{index}:
    parameters:
      - $ref: "#/components/parameters/namespace"
      - $ref: "#/components/parameters/table"
      - {name: index, in: path, required: true, schema: {type: string}}
    get:
      operationId: loadIndex
      summary: The metadata of an index
      responses:
        "200": {$ref: "#/components/responses/Index"}
        default: {$ref: "#/components/responses/Error"}
    head:
      operationId: indexExists
      summary: Whether an index exists
      parameters:
        - $ref: "#/components/parameters/metadata-location"
      responses:
        "204": {description: The index exists.}
        default: {description: "A failure, with no body."}
    post:
      operationId: updateIndex
      summary: Commit to an index
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties:
                requirements: {type: array, items: {$ref: "#/components/schemas/Requirement"}}
                updates: {type: array, items: {$ref: "#/components/schemas/Update"}}
      responses:
        "200": {$ref: "#/components/responses/Index"}
        default: {$ref: "#/components/responses/Error"}
    delete:
      operationId: dropIndex
      summary: Drop an index, and delete its files
      parameters:
        - $ref: "#/components/parameters/metadata-location"
      responses:
        "204": {description: The index was dropped.}
        default: {$ref: "#/components/responses/Error"}

  /health:
    get:
      operationId: getHealth
      summary: Whether the server is up, and its view of the tables is current
      security: []
      responses:
        "200":
          description: The server is healthy. This check asks neither the catalog nor the storage.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {const: ok}
        "503":
          description: Some tables could not be checked for new snapshots for longer than --max-stale. Requests for their rows get 503 too.
          content:
            application/json:
              schema:
                type: object
                required: [status, stale-tables]
                properties:
                  status: {const: stale}
                  stale-tables: {type: integer, minimum: 1}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      operationId: getMetrics
      summary: Metrics
      description: >-
        A server that forwards requires the token in --metrics-token-file. If it has no such token,
        it answers 403 when it listens beyond loopback or runs with --plain-http.
      responses:
        "200":
          description: In Prometheus's text format.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    namespace:
      name: namespace
      in: path
      required: true
      description: The namespace's levels, separated by %1F.
      schema: {type: string}
    table: {name: table, in: path, required: true, schema: {type: string}}
    metadata-location:
      name: metadata-location
      in: query
      description: Fail with 409 unless this is the index's current metadata file.
      schema: {type: string}

  responses:
    Rows:
      description: The rows. A long answer is streamed, and a failure partway through closes the connection.
      content:
        application/json:
          schema:
            type: object
            required: [snapshot-id, rows]
            properties:
              snapshot-id:
                description: The snapshot that all the rows were read from, or null if the table has none.
                type: [string, "null"]
                pattern: "^-?[0-9]+$"
              rows:
                description: Each row is an object that maps columns to values. 64-bit integers are strings.
                type: array
                items: {type: object}
    Index:
      description: The index's current metadata.
      content:
        application/json:
          schema:
            type: object
            required: [metadata-location, metadata]
            properties:
              metadata-location: {type: string}
              metadata: {$ref: "#/components/schemas/IndexMetadata"}
    Error:
      description: A failure, in the form of Iceberg's REST protocol.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [message, type, code]
                properties:
                  message: {type: string}
                  type: {type: string}
                  code: {type: integer, minimum: 400, maximum: 599}

  schemas:
    FieldIds: {type: array, items: {type: integer, format: int32}}
    Properties: {type: object, additionalProperties: {type: string}}
    Id: {type: integer, format: int64}
    Ids: {type: array, items: {$ref: "#/components/schemas/Id"}}
    IndexMetadata:
      description: The content of the metadata file. format.md has all of its fields.
      type: object
      required: [format-version, uuid, table-uuid, location, type, transform-function, key-column-ids]
      properties:
        format-version: {const: 1}
        uuid: {type: string}
        table-uuid: {type: string}
        location: {type: string}
        type: {type: string}
        transform-function: {type: string}
        key-column-ids: {$ref: "#/components/schemas/FieldIds"}
        icepin-key-expressions: {type: array, items: {type: object}}
        included-column-ids: {$ref: "#/components/schemas/FieldIds"}
        properties: {$ref: "#/components/schemas/Properties"}
        snapshots: {type: array, items: {$ref: "#/components/schemas/Snapshot"}}
        icepin-layers: {type: array, items: {$ref: "#/components/schemas/Layer"}}
    Part:
      type: object
      required: [source-table-snapshot-id, timestamp-ms, tracking-file]
      properties:
        source-table-snapshot-id: {$ref: "#/components/schemas/Id"}
        timestamp-ms: {type: integer, format: int64}
        tracking-file: {type: string}
        properties: {$ref: "#/components/schemas/Properties"}
    Snapshot:
      $ref: "#/components/schemas/Part"
      required: [snapshot-id]
      properties:
        snapshot-id: {$ref: "#/components/schemas/Id"}
    Layer:
      $ref: "#/components/schemas/Part"
      required: [layer-id]
      properties:
        layer-id: {$ref: "#/components/schemas/Id"}
    Requirement:
      type: object
      required: [type]
      oneOf:
        - required: [uuid]
          properties:
            type: {const: assert-index-uuid}
            uuid: {type: string}
        - required: [snapshot-id]
          properties:
            type: {const: assert-table-snapshot-id}
            snapshot-id: {type: [integer, "null"], format: int64}
        - required: [metadata-location]
          properties:
            type: {const: assert-metadata-location}
            metadata-location: {type: string}
    Update:
      type: object
      required: [action]
      oneOf:
        - required: [snapshot]
          properties:
            action: {const: add-snapshot}
            snapshot: {$ref: "#/components/schemas/Snapshot"}
        - required: [layer]
          properties:
            action: {const: add-layer}
            layer: {$ref: "#/components/schemas/Layer"}
        - required: [snapshot-ids]
          properties:
            action: {const: remove-snapshots}
            snapshot-ids: {$ref: "#/components/schemas/Ids"}
        - required: [layer-ids]
          properties:
            action: {const: remove-layers}
            layer-ids: {$ref: "#/components/schemas/Ids"}
        - required: [updates]
          properties:
            action: {const: set-properties}
            updates: {$ref: "#/components/schemas/Properties"}
        - required: [removals]
          properties:
            action: {const: remove-properties}
            removals: {type: array, items: {type: string}}
