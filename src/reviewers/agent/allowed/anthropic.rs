//! What an agent CLI may send in Anthropic's Messages format.

use super::FieldRule::{Data, Nested, Plain};
use super::{Choice, ObjectForm, UNTYPED};

pub(super) static REQUEST: ObjectForm = ObjectForm {
    types: UNTYPED,
    needs: "",
    fields: &[
        ("max_tokens stream stop_sequences temperature top_k top_p system", Plain),
        ("system", Nested(&BLOCK)),
        ("messages", Nested(&MESSAGE)),
        ("tools", Nested(&TOOL)),
        ("tool_choice", Nested(&TOOL_CHOICE)),
        ("thinking", Nested(&THINKING)),
        ("output_config", Nested(&OUTPUT)),
        ("output_format", Nested(&FORMAT)),
        ("context_management", Nested(&CONTEXT)),
        ("metadata", Nested(&METADATA)),
        ("cache_control", Nested(&CACHE)),
    ],
};

static MESSAGE: Choice = Choice {
    forms: &[ObjectForm {
        types: UNTYPED,
        needs: "role",
        fields: &[("role content clear_at", Plain), ("content", Nested(&BLOCK)), ("output_config", Nested(&OUTPUT))],
    }],
    stand_in: None,
};

static BLOCK: Choice = Choice {
    forms: &[
        ObjectForm { types: "text", needs: "", fields: &[("text", Plain), ("cache_control", Nested(&CACHE))] },
        ObjectForm { types: "thinking redacted_thinking", needs: "", fields: &[("thinking signature data", Plain)] },
        ObjectForm {
            types: "tool_use",
            needs: "",
            fields: &[("id name", Plain), ("input", Data), ("cache_control", Nested(&CACHE))],
        },
        ObjectForm {
            types: "tool_result",
            needs: "",
            fields: &[
                ("tool_use_id is_error content", Plain),
                ("content", Nested(&BLOCK)),
                ("cache_control", Nested(&CACHE)),
            ],
        },
        ObjectForm {
            types: "image document",
            needs: "source",
            fields: &[("title context", Plain), ("source", Nested(&SOURCE)), ("cache_control", Nested(&CACHE))],
        },
        ObjectForm {
            types: "tool_reference",
            needs: "",
            fields: &[("tool_name", Plain), ("cache_control", Nested(&CACHE))],
        },
        ObjectForm {
            types: "tool_addition tool_removal",
            needs: "tool",
            fields: &[("tool", Nested(&TOOL_CHANGE)), ("cache_control", Nested(&CACHE))],
        },
    ],
    stand_in: Some("text"),
};

/// Not a URL, nor a file that the provider keeps.
static SOURCE: Choice = Choice {
    forms: &[
        ObjectForm { types: "base64 text", needs: "", fields: &[("media_type data", Plain)] },
        ObjectForm { types: "content", needs: "", fields: &[("content", Plain), ("content", Nested(&BLOCK))] },
    ],
    stand_in: None,
};

/// Those that the CLI itself runs.
static TOOL: Choice = Choice {
    forms: &[ObjectForm {
        types: "untyped custom bash text_editor memory",
        needs: "name",
        fields: &[
            ("name description strict defer_loading eager_input_streaming max_characters", Plain),
            ("input_schema input_examples", Data),
            ("cache_control", Nested(&CACHE)),
        ],
    }],
    stand_in: None,
};

static TOOL_CHANGE: Choice = Choice {
    forms: &[
        ObjectForm { types: "tool_reference", needs: "", fields: &[("name", Plain)] },
        ObjectForm { types: "tool_definition", needs: "definition", fields: &[("definition", Nested(&TOOL))] },
    ],
    stand_in: None,
};

static TOOL_CHOICE: Choice = Choice {
    forms: &[ObjectForm {
        types: "auto any tool none",
        needs: "",
        fields: &[("name disable_parallel_tool_use", Plain)],
    }],
    stand_in: None,
};

static THINKING: Choice = Choice {
    forms: &[ObjectForm {
        types: "enabled disabled adaptive between_tools",
        needs: "",
        fields: &[("budget_tokens display", Plain)],
    }],
    stand_in: None,
};

static OUTPUT: Choice = Choice {
    forms: &[ObjectForm { types: UNTYPED, needs: "", fields: &[("effort", Plain), ("format", Nested(&FORMAT))] }],
    stand_in: None,
};

static FORMAT: Choice =
    Choice { forms: &[ObjectForm { types: "json_schema", needs: "", fields: &[("schema", Data)] }], stand_in: None };

static CONTEXT: Choice = Choice {
    forms: &[ObjectForm { types: UNTYPED, needs: "edits", fields: &[("edits", Nested(&EDIT))] }],
    stand_in: None,
};

/// Any other would have the provider drop part of the prompt.
static EDIT: Choice =
    Choice { forms: &[ObjectForm { types: "clear_thinking", needs: "", fields: &[("keep", Plain)] }], stand_in: None };

static METADATA: Choice =
    Choice { forms: &[ObjectForm { types: UNTYPED, needs: "", fields: &[("user_id", Plain)] }], stand_in: None };

pub(super) static CACHE: Choice =
    Choice { forms: &[ObjectForm { types: "ephemeral", needs: "", fields: &[("ttl scope", Plain)] }], stand_in: None };
