"""What the server answers to each fault that it is known to refuse, from recordings and public reports.

A check attaches one of these to its finding only where the refusal is certain. `refusal_text` fills in the blanks.
"""

from typing import NamedTuple

from playground.dialects.view import Spot


class Refusal(NamedTuple):
    developer: str
    vertex: str = ""  # where Vertex words it differently
    status: int = 400
    spots: tuple[Spot, ...] = ()  # the server complains once about each; with none, about the finding's own place

    def of(self, *spots: Spot) -> Refusal:
        return self._replace(spots=spots)


PARSER_OPENINGS = ("Invalid JSON payload received.", "Invalid value at")
VALIDATOR_OPENING = "* GenerateContentRequest."
_UNABLE = "Unable to submit request because "
_ON_CALLS = " Learn more: https://cloud.google.com/vertex-ai/generative-ai/docs/multimodal/function-calling"
_ON_GEMINI = " Learn more: https://cloud.google.com/vertex-ai/generative-ai/docs/model-reference/gemini"


def _invalid(problem: str, vertex: str = "") -> Refusal:
    return Refusal(f"{VALIDATOR_OPENING}{problem}\n", vertex)


def _on_vertex_schema(problem: str) -> Refusal:
    return Refusal(f"{_UNABLE}`{{tool}}` functionDeclaration {problem}{_ON_CALLS}")


def build_budget_refusal(budgets: range) -> Refusal:
    return Refusal(
        f"The thinking budget {{value}} is invalid. Please choose a value between {budgets[0]} and {budgets[-1]}."
    )


# Where the refusal is known and its words are not, it gets the words that the server uses when it names nothing.
UNEXPLAINED = Refusal("Request contains an invalid argument.")
MODEL_NOT_FOUND = Refusal(
    "models/{model} is not found for API version {version}, or is not supported for generateContent. Call "
    "ModelService.ListModels to see the list of available models and their supported methods.",
    "Publisher model `{resource}` was not found or your project does not have access to it.",
    status=404,
)
MODEL_NAME_FORMAT = _invalid("model: unexpected model name format")
LOGPROBS_IN_STREAM = Refusal("LogProbs is not supported in streaming mode")
LOGPROBS_UNSUPPORTED = Refusal("Logprobs is not enabled for this model")
TEXT_OUTPUT_ONLY = Refusal("This model only supports text output.")
NO_PUBLISHER = Refusal(
    "Malformed publisher model (`model`: '{model}') for the 'openapi' request endpoint ID; expected "
    "'<publisher>/<model>'."
)

UNKNOWN_NAME = Refusal('Invalid JSON payload received. Unknown name "{key}"{at_holder}: Cannot find field.')
NOT_A_LIST = Refusal(
    'Invalid JSON payload received. Unknown name "{key}"{at_holder}: Proto field is not repeating, cannot start list.'
)
NOT_A_STRING = Refusal("Invalid value at '{json_path}' (TYPE_STRING), {value}")
NOT_A_STRUCT = Refusal("Invalid value at '{json_path}' (type.googleapis.com/google.protobuf.Struct), {value}")
NOT_A_SCHEMA = Refusal("Invalid value at '{json_path}' ({package}.Schema), {value}")
NOT_A_CONTENT = Refusal("Invalid value at '{json_path}' ({package}.Content), {value}")
NOT_A_TYPE = Refusal("Invalid value at '{json_path}' ({package}.Type), {value}")
NOT_A_MODE = Refusal("Invalid value at '{json_path}' ({package}.FunctionCallingConfig.Mode), {value}")
NOT_BASE64 = Refusal("Invalid value at '{part}.thought_signature' (TYPE_BYTES), Base64 decoding failed for {value}")

INVALID_NAME = _invalid(
    "{declaration}.name: Invalid function name. Must start with a letter or an underscore. Must be alphameric "
    "(a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes (-), with a maximum length of 128."
)
DUPLICATE_NAME = Refusal("Duplicate function declaration found: {tool}")
TOO_MANY_DECLARATIONS = Refusal("At most 512 function declarations can be specified.")
BOTH_SCHEMAS = _invalid(
    "{declaration}.parameters_json_schema: parameters_json_schema must not be set when parameters is set."
)
ITEMS_MISSING = _invalid("{path}.items: missing field.")
PROPERTY_UNDEFINED = _invalid(
    "{path}: property is not defined",
    _UNABLE + "required fields ['{text}'] are not defined in the schema properties." + _ON_CALLS,
)
ENUM_MEMBER_EMPTY = _invalid("{path}: cannot be empty")
ENUM_ON_OTHER_TYPE = _invalid("{path}: only allowed for STRING type")
PROPERTIES_ON_OTHER_TYPE = _invalid("{path}: only allowed for OBJECT type")
ROOT_NOT_OBJECT = _on_vertex_schema("parameters schema should be of type OBJECT.")
TYPE_MISSING = _on_vertex_schema("`{parameter}` schema didn't specify the schema type field.")
BESIDE_ANY_OF = _on_vertex_schema(
    "`{parameter}` schema specified other fields alongside any_of. When using any_of, it must be the only field set."
)
REFERENCE_LOOP = Refusal(
    "ref loops are only supported if they include optional or nullable property values, or a potentially-zero-length "
    "array items, but a ref loop of required fields was found at {parameter}."
)

CONFIG_WITHOUT_FUNCTIONS = Refusal("Function calling config is set without function_declarations.")
NAMES_NEED_ANY = Refusal("Please set allowed_function_names only when function calling mode is ANY.")
NAMES_NOT_DECLARED = Refusal("`allowed_function_names` should be a subset of the function declarations.")
TOOLS_BESIDE_CACHE = Refusal(
    "CachedContent can not be used with GenerateContent request setting system_instruction, tools or tool_config. "
    "Proposed fix: move those values to CachedContent from GenerateContent request.",
    "Tool config, tools and system instruction should not be set in the request when using cached content.",
)
BUILTIN_UNSUPPORTED = Refusal(
    "Tool use with function calling is unsupported",
    _UNABLE + "Multiple tools are supported only when they are all search tools." + _ON_GEMINI,
)
BUILTIN_FLAG_UNSUPPORTED = Refusal(
    "Tool call context circulation is not enabled for models/{model}", BUILTIN_UNSUPPORTED.vertex
)
BUILTIN_FLAG_MISSING = Refusal(
    "Please enable tool_config.include_server_side_tool_invocations to use Built-in tools with Function calling."
)
JSON_WITH_FUNCTIONS = Refusal("Function calling with a response mime type: 'application/json' is unsupported")
LEVEL_AND_BUDGET = Refusal(
    "You can only set only one of thinking budget and thinking level.",
    _UNABLE + "thinking_budget and thinking_level are not supported together." + _ON_GEMINI,
)
EFFORT_AND_CONFIG = Refusal("Expected one of either `reasoning_effort` or custom `thinking_config`; found both.")
LEVEL_UNSUPPORTED = Refusal(
    "Thinking level {level} is not supported for this model. Please retry with other thinking level."
)
LEVELS_UNSUPPORTED = Refusal("Thinking level is not supported for this model.")
THOUGHTS_WITHOUT_THINKING = Refusal(
    _UNABLE + "Thinking_config.include_thoughts is only enabled when thinking is enabled." + _ON_GEMINI
)

ROLE_UNSUPPORTED = Refusal(
    "Role '{text}' is not supported. Please use a valid role: SYSTEM, SYSTEM_1, USER, ASSISTANT, DEVELOPER, CONTEXT, "
    "USER_CONTEXT, MODEL, USER."
)
ROLE_INVALID = Refusal("Please use a valid role: user, model.")
NO_CONTENTS = _invalid(
    "contents: contents is not specified", _UNABLE + "at least one contents field is required." + _ON_GEMINI
)
NO_PARTS = _invalid(
    "{turn}.parts: contents.parts must not be empty.",
    _UNABLE + "it must include at least one parts field, which describes the prompt input." + _ON_GEMINI,
)
NO_DATA = _invalid("{part}.data: required oneof field 'data' must have one initialized field")
RESULT_WITHOUT_NAME = _invalid("{part}.function_response.name: Name cannot be empty.")
DANGLING_REFERENCE = Refusal(
    "The referenced name `{text}` in function_response.response does not match to a display_name in the "
    "function_response.parts."
)
MEDIA_IN_RESULT = Refusal("Multimodal function responses are not supported for this model.")
RESULT_OUT_OF_PLACE = Refusal("Please ensure that function response turn comes immediately after a function call turn.")
CALL_OUT_OF_PLACE = Refusal(
    "Please ensure that function call turn comes immediately after a user turn or after a function response turn."
)
MODEL_TURN_LAST = Refusal("Requests ending with a model turn are not supported.")
RESULT_COUNT = Refusal(
    "Please ensure that the number of function response parts is equal to the number of function call parts of the "
    "function call turn."
)
SIGNATURE_MISSING = Refusal(
    "Function call is missing a thought_signature in functionCall parts. This is required for tools to work "
    "correctly, and missing thought_signature may lead to degraded model performance. Additional data, function call "
    "`default_api:{call}` , position {position}. Please refer to "
    "https://ai.google.dev/gemini-api/docs/thought-signatures for more details.",
    _UNABLE + "function call `default_api:{call}` in the {position}. content block is missing a `thought_signature`. "
    "Learn more: https://docs.cloud.google.com/vertex-ai/generative-ai/docs/thought-signatures",
)
SIGNATURE_DAMAGED = Refusal("Corrupted thought signature.", _UNABLE + "Thought signature is not valid.." + _ON_GEMINI)
