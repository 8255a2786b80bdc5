openapi: 3.1.0
info:
  title: xagent_jupyter
  version: "1"
  description: >-
    Routes under the Jupyter server's `base_url`, behind its authentication. The authorizer is
    asked about the resource `xagent`: `read` to watch, `execute` to start, control or upload, and
    `write` to delete. What takes `execute` also takes it on `kernels`. An integer is written with
    no fraction or exponent.
security:
  - token: []
paths:
  /api/chat/task:
    post:
      operationId: startTask
      summary: Start a task. Without `kernel_id`, a kernel is started on first need.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewTask" }
      responses:
        "200":
          description: The task is accepted.
          content:
            application/json:
              schema:
                type: object
                required: [task_id]
                properties: { task_id: { type: string } }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/adoption:
    post:
      operationId: adoptRecord
      summary: Make a task of a run that a notebook holds, with nothing run, to follow it up.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Saved" }
      responses:
        "200":
          description: The new task.
          content:
            application/json:
              schema: { type: object, required: [task_id] }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/skills:
    get:
      operationId: listSkills
      summary: The skills that a notebook's tasks can load, the nearest first.
      parameters:
        - name: notebook
          in: query
          description: The notebook's path. Without it, the search starts at the server's root.
          schema: { type: string, maxLength: 1000 }
      responses:
        "200":
          description: "`skills`, each with `name` and `description`."
          content:
            application/json:
              schema: { type: object, required: [skills] }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
    post:
      operationId: saveSkill
      summary: Save a run's request and code as a skill. If there is one, 409 asks for `overwrite`.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [data, name, description]
              properties:
                data: { type: object, description: An output's MIME bundle. }
                name: { type: string, maxLength: 64, pattern: "^[a-z0-9]+(-[a-z0-9]+)*$" }
                description: { type: string, minLength: 1, maxLength: 1024 }
                notebook: { anyOf: [{ $ref: "#/components/schemas/Path" }, { type: "null" }] }
                personal: { type: boolean, description: Save it in the user's home. }
                overwrite: { type: boolean }
      responses:
        "200":
          description: The file's `path`, from the notebook's folder or from `~`.
          content:
            application/json:
              schema: { type: object, required: [path] }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/cells:
    post:
      operationId: exportCells
      summary: The steps of a saved run that worked, as ordinary cells.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Saved" }
      responses:
        "200":
          description: "`cells`, each with `cell_type` and `source`."
          content:
            application/json:
              schema: { type: object, required: [cells] }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/sent:
    parameters:
      - $ref: "#/components/parameters/Id"
      - name: reply
        in: query
        required: true
        description: The reply's id, which is the number of its `requested` event.
        schema: { $ref: "#/components/schemas/Count" }
    get:
      operationId: getSent
      summary: What the model was sent for a reply.
      responses:
        "200":
          description: The request.
          content:
            application/json:
              schema: { type: object, required: [model, system, tools, messages] }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/tasks:
    get:
      operationId: listTasks
      summary: List tasks, newest first.
      parameters:
        - { name: notebook, in: query, schema: { type: string } }
        - { name: search, in: query, schema: { type: string }, description: In the prompt or notebook. }
        - name: unfinished
          in: query
          description: With 1, only the tasks whose run has no outcome.
          schema: { type: integer, minimum: 0, maximum: 1, default: 0 }
        - { name: limit, in: query, schema: { type: integer, minimum: 0, maximum: 1000, default: 100 } }
        - { name: offset, in: query, schema: { $ref: "#/components/schemas/Count" } }
      responses:
        "200":
          description: One page of tasks.
          content:
            application/json:
              schema:
                type: object
                required: [tasks]
                properties:
                  tasks:
                    type: array
                    items:
                      type: object
                      required: [task_id, state, outcome, notebook, cell_id, prompt, created]
                      properties:
                        task_id: { type: string }
                        state: { $ref: "#/components/schemas/State" }
                        outcome: { $ref: "#/components/schemas/Outcome" }
                        notebook: { type: [string, "null"] }
                        cell_id: { type: [string, "null"] }
                        prompt: { type: string, description: The first 200 characters. }
                        turn: { type: integer }
                        done: { type: integer, description: Of the plan's steps or the checklist. }
                        total: { type: integer }
                        waits: { type: integer, description: Open approvals and questions. }
                        created: { type: number, description: Seconds since 1970. }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getTask
      summary: The task's status, answer, steps and open approvals.
      responses:
        "200":
          description: The task.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/Task" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
    delete:
      operationId: deleteTask
      summary: Delete a task that is not active, with its log and its workspace.
      responses:
        "204": { description: Deleted. }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/status:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: getStatus
      responses:
        "200": { $ref: "#/components/responses/Status" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/command:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: sendCommand
      summary: Control a task. The command is in the log before the answer is sent.
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Command" }
      responses:
        "200": { $ref: "#/components/responses/Status" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/undo:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: previewUndo
      summary: What undoing a run would restore, and what it cannot. This changes nothing.
      parameters:
        - { name: turn, in: query, description: By default the last., schema: { $ref: "#/components/schemas/Count" } }
      responses:
        "200":
          description: The two lists.
          content:
            application/json:
              schema:
                type: object
                required: [restores, cannot]
                properties:
                  restores:
                    type: array
                    items:
                      allOf:
                        - $ref: "#/components/schemas/UndoItem"
                        - required: [action, changed_since]
                          properties:
                            action: { enum: [restore, remove] }
                            changed_since: { type: boolean }
                  cannot: { type: array, items: { $ref: "#/components/schemas/Obstacle" } }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
    post:
      operationId: undo
      summary: Undo a run. 409 while the task is active or the kernel is busy.
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                turn: { type: [integer, "null"], description: By default the last. }
                overwrite:
                  type: array
                  description: What to restore even though it has changed since.
                  items: { $ref: "#/components/schemas/UndoItem" }
      responses:
        "200":
          description: What was done.
          content:
            application/json:
              schema:
                type: object
                required: [restored, skipped, cannot]
                properties:
                  restored: { type: array, items: { $ref: "#/components/schemas/UndoItem" } }
                  skipped: { type: array, items: { $ref: "#/components/schemas/UndoItem" } }
                  cannot: { type: array, items: { $ref: "#/components/schemas/Obstacle" } }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/record:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/FirstTurn"
    get:
      operationId: getRecord
      summary: The MIME bundle that a notebook saves for the task.
      responses:
        "200":
          description: The record, its HTML and its plain text.
          content:
            application/json:
              schema:
                type: object
                required: [application/vnd.xagent.task+json, text/html, text/plain]
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/events:
    parameters:
      - $ref: "#/components/parameters/Id"
      - { name: after, in: query, schema: { $ref: "#/components/schemas/Count" } }
    get:
      operationId: followEvents
      summary: A WebSocket of every event after a number, then live ones. It takes commands.
      responses:
        "101": { description: The socket is open. }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/view:
    parameters:
      - $ref: "#/components/parameters/Id"
      - $ref: "#/components/parameters/FirstTurn"
    get:
      operationId: followView
      summary: A WebSocket of the view that the card draws, then its changes. It takes commands.
      responses:
        "101": { description: The socket is open. }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/page:
    get:
      operationId: answerForNotebooks
      summary: A WebSocket on which a JupyterLab page reads and edits its notebooks for the agent.
      responses:
        "101": { description: The socket is open. }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/task/{id}/suggestions:
    parameters:
      - $ref: "#/components/parameters/Id"
    post:
      operationId: suggestMentions
      summary: The variables, columns and files that an unfinished `@` could name.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [text]
              additionalProperties: false
              properties:
                text: { type: string, maxLength: 600, description: "It ends in such as `@df.pr`." }
                refresh: { type: boolean, description: "Look into the kernel, unless it is busy." }
      responses:
        "200":
          description: Up to 100, each with the text that takes the place of the mention.
          content:
            application/json:
              schema:
                type: object
                required: [suggestions]
                properties:
                  suggestions:
                    type: array
                    items: { type: object, required: [name, text, kind, detail] }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/workspace/{id}/files:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listFiles
      summary: Every file of the task, in uploads, output and scratch.
      responses:
        "200": { $ref: "#/components/responses/Files" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/workspace/{id}/output:
    parameters:
      - $ref: "#/components/parameters/Id"
    get:
      operationId: listOutput
      summary: The files that the task produced.
      responses:
        "200": { $ref: "#/components/responses/Files" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/workspace/{id}/files/{path}:
    parameters:
      - $ref: "#/components/parameters/Id"
      - name: path
        in: path
        required: true
        description: As the listing gives it, such as `uploads/sales.csv`.
        schema: { type: string, minLength: 1 }
    get:
      operationId: downloadFile
      responses:
        "200":
          description: The file, under a policy that keeps its scripts from running.
          content: { "*/*": {} }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
    put:
      operationId: attachFile
      summary: Add `uploads/{name}`, and tell the agent. A name that is taken gets a number.
      description: The name is printable, has no folder or drive, and is at most 200 bytes. Else 400.
      requestBody:
        content: { application/octet-stream: {} }
      responses:
        "201":
          description: The file as it was stored.
          content:
            application/json:
              schema: { $ref: "#/components/schemas/File" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
    delete:
      operationId: deleteFile
      responses:
        "204": { description: Deleted. }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/feed:
    get:
      operationId: followTasks
      summary: "A WebSocket of `{tasks, deleted}`: the rows of the listing that have changed."
      responses:
        "101": { description: The socket is open. }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/model-test:
    post:
      operationId: testModel
      summary: Send a model a greeting, with the server's keys.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [model]
              additionalProperties: false
              properties: { model: { $ref: "#/components/schemas/Name" } }
      responses:
        "200":
          description: Whether it answered, and one line for the user.
          content:
            application/json:
              schema: { type: object, required: [ok, message] }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/settings:
    get:
      operationId: getSettings
      responses:
        "200": { $ref: "#/components/responses/Settings" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
    patch:
      operationId: changeSettings
      summary: Change the user's settings. Null gives one back to the server's default.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                model: { anyOf: [{ $ref: "#/components/schemas/Name" }, { type: "null" }] }
                approval_mode: { enum: [ask, auto, bypass, null] }
                low_risk: { type: [boolean, "null"] }
                scratch_folders:
                  type: [array, "null"]
                  maxItems: 1000
                  items: { $ref: "#/components/schemas/Path" }
                bypassed_tools: { anyOf: [{ $ref: "#/components/schemas/Names" }, { type: "null" }] }
                instructions: { type: [string, "null"], maxLength: 8000 }
      responses:
        "200": { $ref: "#/components/responses/Settings" }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
  /api/chat/openapi.yaml:
    get:
      operationId: describe
      responses:
        "200":
          description: This file.
          content: { application/yaml: {} }
        4XX: { $ref: "#/components/responses/Refusal" }
        "503": { $ref: "#/components/responses/Refusal" }
components:
  securitySchemes:
    token: { type: apiKey, in: header, name: Authorization, description: "`token <Jupyter's token>`" }
  parameters:
    Id: { name: id, in: path, required: true, schema: { type: string, minLength: 1 } }
    FirstTurn:
      name: first_turn
      in: query
      description: For a cell that used `--continue`, the turn that it began with. Default 1.
      schema: { $ref: "#/components/schemas/Count" }
  responses:
    Refusal:
      description: >-
        400 malformed, 403 not allowed, 404 unknown, 409 not in this state, 413 too large,
        503 the log or a file cannot be used.
      content:
        application/json:
          schema:
            type: object
            required: [message]
            properties: { message: { type: string } }
    Status:
      description: The task's status.
      content:
        application/json:
          schema: { $ref: "#/components/schemas/Status" }
    Settings:
      description: The settings in force, and what can be chosen.
      content:
        application/json:
          schema:
            type: object
            required: [model, approval_mode, low_risk, scratch_folders, bypassed_tools]
            properties:
              model: { type: [string, "null"] }
              model_is_fixed: { type: boolean, description: The server's own setting decides. }
              approval_mode: { $ref: "#/components/schemas/Approve" }
              approval_modes: { type: array, items: { $ref: "#/components/schemas/Approve" } }
              low_risk: { type: boolean }
              scratch_folders: { type: array, items: { type: string } }
              bypassed_tools: { type: array, items: { type: string } }
              instructions: { type: string, description: The user's own text for every model. }
              always_ask_tools: { type: array, items: { type: string } }
    Files:
      description: A list of files.
      content:
        application/json:
          schema:
            type: object
            required: [files, more]
            properties:
              more: { type: boolean, description: There are more than the 10000 that are listed. }
              files: { type: array, items: { $ref: "#/components/schemas/File" } }
  schemas:
    Obstacle:
      type: object
      required: [name, reason]
      properties: { name: { type: string }, reason: { type: string } }

    UndoItem:
      type: object
      required: [kind, name]
      properties: { kind: { enum: [variable, file] }, name: { type: string } }
    Count: { type: integer, minimum: 0, maximum: 9007199254740992 }
    Text:
      type: string
      description: Not only white space.
      pattern: '[^\t-\r\x1c- \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]'
      maxLength: 200000
    Name: { type: string, maxLength: 1000 }
    Names: { type: array, maxItems: 1000, items: { $ref: "#/components/schemas/Name" } }
    Path: { type: string, pattern: '^[^\x00]+$', maxLength: 1000 }
    Saved:
      type: object
      required: [data]
      additionalProperties: false
      properties:
        data:
          type: object
          required: [application/vnd.xagent.task+json]
          description: An output's MIME bundle. A record that is damaged gets a 400.
        notebook: { anyOf: [{ $ref: "#/components/schemas/Path" }, { type: "null" }] }
        cell_id: { anyOf: [{ $ref: "#/components/schemas/Name" }, { type: "null" }] }
    State: { enum: [pending, running, paused, waiting_for_user, completed, failed] }
    Outcome: { enum: [completed, incomplete, failed, stopped, null] }
    Mode: { enum: [auto, flash, balanced, think] }
    Approve: { enum: [ask, auto, bypass] }
    Delivery: { enum: [queue, steer, hold], default: queue }
    Budget: { type: [number, "null"], exclusiveMinimum: 0, description: US dollars for each run. }
    MaxTokens:
      type: [integer, "null"]
      minimum: 1
      maximum: 1000000000000
      description: Tokens read and written, for each run.
    NewTask:
      type: object
      required: [prompt]
      additionalProperties: false
      properties:
        prompt: { $ref: "#/components/schemas/Text" }
        mode: { anyOf: [{ $ref: "#/components/schemas/Mode" }, { type: "null" }] }
        approve: { anyOf: [{ $ref: "#/components/schemas/Approve" }, { type: "null" }] }
        model: { anyOf: [{ $ref: "#/components/schemas/Name" }, { type: "null" }] }
        budget: { $ref: "#/components/schemas/Budget" }
        max_tokens: { $ref: "#/components/schemas/MaxTokens" }
        kernel_id: { anyOf: [{ $ref: "#/components/schemas/Name" }, { type: "null" }] }
    Command:
      oneOf:
        - required: [type]
          additionalProperties: false
          type: object
          properties:
            type: { enum: [pause, resume, cancel, stop, background, update_answer] }
        - required: [type, text]
          additionalProperties: false
          type: object
          properties:
            type: { enum: [message] }
            text: { $ref: "#/components/schemas/Text" }
            delivery: { $ref: "#/components/schemas/Delivery" }
            answers:
              anyOf: [{ $ref: "#/components/schemas/Name" }, { type: "null" }]
              description: The question that it answers, or null for none. Default, the one that the task waits for.
        - required: [type, id, text]
          additionalProperties: false
          type: object
          properties:
            type: { enum: [edit_message, answer] }
            id: { $ref: "#/components/schemas/Name" }
            text: { $ref: "#/components/schemas/Text" }
        - required: [type, id]
          additionalProperties: false
          type: object
          properties:
            type: { enum: [remove_message, stop_process] }
            id: { $ref: "#/components/schemas/Name" }
        - required: [type, id]
          additionalProperties: false
          type: object
          properties:
            type: { enum: [send_message] }
            id: { $ref: "#/components/schemas/Name" }
            delivery: { $ref: "#/components/schemas/Delivery" }
        - required: [type, ids, allow]
          additionalProperties: false
          type: object
          properties:
            type: { enum: [decide] }
            ids: { type: array, minItems: 1, items: { $ref: "#/components/schemas/Name" } }
            allow: { type: boolean }
            reason: { type: [string, "null"], maxLength: 200000 }
            edited:
              type: [string, "null"]
              maxLength: 2000000
              description: When allowing one call, new text for the argument that it names in `editable`.
            for_task: { type: boolean, description: Also allow these tools for the rest of the task. }
          allOf:
            - anyOf:
                - properties: { edited: { type: "null" } }
                - properties: { allow: { const: true }, ids: { maxItems: 1 } }
            - anyOf:
                - properties: { for_task: { const: false } }
                - properties: { allow: { const: true } }
        - required: [type]
          additionalProperties: false
          type: object
          properties:
            type: { enum: [configure] }
            mode: { $ref: "#/components/schemas/Mode" }
            approve: { $ref: "#/components/schemas/Approve" }
            model: { $ref: "#/components/schemas/Name" }
            allowed: { $ref: "#/components/schemas/Names", description: Tools allowed for the task. }
            budget: { $ref: "#/components/schemas/Budget" }
            max_tokens: { $ref: "#/components/schemas/MaxTokens" }
    Status:
      type: object
      required: [task_id, state, transition, outcome, turn, version]
      properties:
        task_id: { type: string }
        state: { $ref: "#/components/schemas/State" }
        transition: { enum: [pausing, resuming, cancelling, null] }
        outcome: { $ref: "#/components/schemas/Outcome" }
        turn: { type: integer }
        version: { type: integer }
    Task:
      allOf:
        - $ref: "#/components/schemas/Status"
        - required: [answer, error, usage, steps, approvals, questions, inbox, runs]
          properties:
            seq: { type: integer, description: The number of the last event. }
            mode: { enum: [flash, balanced, think, null], description: What the last run used. }
            answer: { type: [string, "null"] }
            error: { type: [string, "null"] }
            usage: { $ref: "#/components/schemas/Usage" }
            approvals: { type: array, items: { $ref: "#/components/schemas/Call" } }
            steps:
              type: array
              items:
                type: object
                required: [number, title, status, turn, calls]
                properties:
                  number: { type: integer }
                  title: { type: string }
                  turn: { type: integer }
                  status:
                    enum: [pending, running, waiting, paused, done, failed, denied, stopped, skipped]
                  calls: { type: array, items: { $ref: "#/components/schemas/Call" } }
            questions:
              type: array
              items: { type: object, required: [id, text, choices] }
            attachments:
              type: array
              items: { type: object, required: [name, sent] }
            message_waits:
              enum: [queue, pause, null]
              description: What a new message would wait for. With null it starts a turn at once.
            steerable: { type: boolean, description: Otherwise a steering message waits too. }
            inbox:
              type: array
              items:
                type: object
                required: [id, text, waits]
                properties: { waits: { enum: [queue, pause, hold] } }
            runs:
              type: array
              items:
                type: object
                required: [id, prompt, outcome, reason, answer, checklist, plan, summary]
    Call:
      type: object
      required: [id, tool, arguments, status, shown, outputs]
      properties:
        id: { type: string }
        tool: { type: string }
        arguments: { description: "An object, or the model's text if that was not JSON." }
        status: { enum: [pending_approval, running, done, error, denied, not_run, interrupted] }
        started: { type: [number, "null"], description: Null while a running call waits its turn. }
        delay: { type: string, description: Why such a call has not started. }
        shown: { type: array, description: The exact action that an approval is for. }
        outputs: { type: array }
    Usage:
      type: object
      required: [input_tokens, output_tokens, cached_tokens, cost]
      properties:
        input_tokens: { type: integer }
        output_tokens: { type: integer }
        cached_tokens: { type: integer }
        cost: { type: [number, "null"], description: US dollars. Null if the price is unknown. }
    File:
      type: object
      required: [path, name, size, url]
      properties:
        path: { type: string }
        name: { type: string }
        size: { type: integer }
        url: { type: string }
