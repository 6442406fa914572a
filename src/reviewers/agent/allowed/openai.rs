//! What an agent CLI may send in OpenAI's Chat Completions and Responses formats.

use super::FieldRule::{Data, Exactly, Inline, Nested, Plain};
use super::anthropic::CACHE;
use super::{Choice, ObjectForm, UNTYPED};

pub(super) static CHAT_REQUEST: ObjectForm = ObjectForm {
    types: UNTYPED,
    needs: "",
    fields: &[
        (
            "max_tokens max_completion_tokens stop seed frequency_penalty presence_penalty \
            reasoning_effort verbosity",
            Plain,
        ),
        ("stream store temperature top_p parallel_tool_calls prompt_cache_key user tool_choice", Plain),
        ("tool_choice", Nested(&TOOL_CHOICE)),
        ("tools", Nested(&TOOL)),
        ("stream_options", Nested(&STREAM)),
        ("messages", Nested(&CHAT_MESSAGE)),
        ("response_format", Nested(&FORMAT)),
    ],
};

pub(super) static RESPONSES_REQUEST: ObjectForm = ObjectForm {
    types: UNTYPED,
    needs: "",
    fields: &[
        ("instructions input max_output_tokens include", Plain),
        ("stream store temperature top_p parallel_tool_calls prompt_cache_key user tool_choice", Plain),
        ("tool_choice", Nested(&TOOL_CHOICE)),
        ("tools", Nested(&TOOL)),
        ("stream_options", Nested(&STREAM)),
        ("input", Nested(&ITEM)),
        ("reasoning", Nested(&REASONING)),
        ("text", Nested(&TEXT)),
    ],
};

static CHAT_MESSAGE: Choice = Choice {
    forms: &[ObjectForm {
        types: UNTYPED,
        needs: "role",
        fields: &[
            ("role name content tool_call_id refusal reasoning reasoning_content", Plain),
            ("content", Nested(&CHAT_PART)),
            ("tool_calls", Nested(&CHAT_CALL)),
        ],
    }],
    stand_in: None,
};

static CHAT_PART: Choice = Choice {
    forms: &[
        ObjectForm {
            types: "text refusal",
            needs: "",
            fields: &[("text refusal", Plain), ("cache_control", Nested(&CACHE))],
        },
        ObjectForm {
            types: "image_url",
            needs: "image_url",
            fields: &[("image_url", Inline), ("image_url", Nested(&CHAT_IMAGE))],
        },
    ],
    stand_in: Some("text"),
};

static CHAT_IMAGE: Choice = Choice {
    forms: &[ObjectForm { types: UNTYPED, needs: "url", fields: &[("detail", Plain), ("url", Inline)] }],
    stand_in: None,
};

static CHAT_CALL: Choice = Choice {
    forms: &[ObjectForm {
        types: "untyped function custom",
        needs: "",
        fields: &[("id index", Plain), ("function custom", Nested(&CHAT_FUNCTION))],
    }],
    stand_in: None,
};

/// As it is defined, chosen or called.
static CHAT_FUNCTION: Choice = Choice {
    forms: &[ObjectForm {
        types: UNTYPED,
        needs: "name",
        fields: &[("name description strict arguments input", Plain), ("parameters format", Data)],
    }],
    stand_in: None,
};

/// Codex sends its tools as an `additional_tools` item.
static ITEM: Choice = Choice {
    forms: &[
        ObjectForm {
            types: "untyped message",
            needs: "role",
            fields: &[("id role status phase content", Plain), ("content", Nested(&PART))],
        },
        ObjectForm {
            types: "reasoning compaction compaction_trigger",
            needs: "",
            fields: &[("id status encrypted_content", Plain), ("summary content", Nested(&PART))],
        },
        ObjectForm {
            types: "function_call custom_tool_call local_shell_call apply_patch_call tool_search_call",
            needs: "",
            fields: &[
                ("id call_id status name namespace input execution", Plain),
                ("arguments action operation", Data),
            ],
        },
        ObjectForm {
            types: "function_call_output custom_tool_call_output local_shell_call_output \
            apply_patch_call_output",
            needs: "",
            fields: &[("id call_id status name output", Plain), ("output", Nested(&PART))],
        },
        ObjectForm {
            types: "additional_tools tool_search_output",
            needs: "tools",
            fields: &[("id call_id status role execution", Plain), ("tools", Nested(&TOOL))],
        },
    ],
    stand_in: None,
};

static PART: Choice = Choice {
    forms: &[
        ObjectForm {
            types: "input_text output_text summary_text reasoning_text text refusal",
            needs: "",
            fields: &[("text refusal", Plain)],
        },
        ObjectForm { types: "input_image", needs: "image_url", fields: &[("detail", Plain), ("image_url", Inline)] },
        ObjectForm { types: "input_file", needs: "file_data", fields: &[("filename", Plain), ("file_data", Inline)] },
    ],
    stand_in: Some("input_text"),
};

/// Those that the CLI itself runs.
static TOOL: Choice = Choice {
    forms: &[
        ObjectForm {
            types: "function custom",
            needs: "",
            fields: &[
                ("name description strict defer_loading", Plain),
                ("parameters output_schema format", Data),
                ("function custom", Nested(&CHAT_FUNCTION)),
            ],
        },
        ObjectForm { types: "local_shell apply_patch", needs: "", fields: &[] },
        ObjectForm {
            types: "namespace",
            needs: "tools",
            fields: &[("name description", Plain), ("tools", Nested(&TOOL))],
        },
        ObjectForm {
            types: "tool_search",
            needs: "execution",
            fields: &[("description", Plain), ("parameters", Data), ("execution", Exactly("client"))],
        },
    ],
    stand_in: None,
};

static TOOL_CHOICE: Choice = Choice {
    forms: &[
        ObjectForm {
            types: "function custom",
            needs: "",
            fields: &[("name", Plain), ("function custom", Nested(&CHAT_FUNCTION))],
        },
        ObjectForm { types: "allowed_tools", needs: "tools", fields: &[("mode", Plain), ("tools", Nested(&TOOL))] },
    ],
    stand_in: None,
};

static REASONING: Choice = Choice {
    forms: &[ObjectForm { types: UNTYPED, needs: "", fields: &[("effort summary context", Plain)] }],
    stand_in: None,
};

static TEXT: Choice = Choice {
    forms: &[ObjectForm { types: UNTYPED, needs: "", fields: &[("verbosity", Plain), ("format", Nested(&FORMAT))] }],
    stand_in: None,
};

static FORMAT: Choice = Choice {
    forms: &[ObjectForm {
        types: "text json_object json_schema",
        needs: "",
        fields: &[("name description strict", Plain), ("schema json_schema", Data)],
    }],
    stand_in: None,
};

static STREAM: Choice =
    Choice { forms: &[ObjectForm { types: UNTYPED, needs: "", fields: &[("include_usage", Plain)] }], stand_in: None };
