"""Drills whose replies are valid. A program that cannot take one has a bug."""

from playground.apis import APIS
from playground.drill import calls, needs, shapes
from playground.drill.records import ANSWER, Drill, Move

GENERATE, CHAT = needs.route("generate"), needs.route("openai")
ONE_CALL = Move(calls.first)
_PREAMBLE, _THOUGHT = "Let me look that up.", "Weighing which tool fits."
_EVERY_PART = "Look at every part of the reply, and run each one that holds a call."
_EVERY_CHUNK = "Read the stream to its end, and gather the parts of every chunk into one model turn."
_RUNS_IT = "runs the call, and sends the model's turn back with the result"
_RUNS_ALL = "runs every call, and sends all the results in one turn"
_SHOWS_IT = "shows the whole answer"
_CHAT_REPORTS = "public reports on Gemini's chat completions endpoint"
_BY_ID = "Start a new call at each new id or name. Gemini sends each call whole, so nothing needs joining by index."

VALID = (
    Drill(
        "one-call",
        "The reply was one call.",
        (ONE_CALL,),
        sound=_RUNS_IT,
        fix="Send the call's result to the model, after the history and the model's turn exactly as it arrived.",
        source="rig's recording streaming-grammar-streaming-tool-call",
    ),
    Drill(
        "parallel-calls",
        "The reply had parallel calls, with only the first signed.",
        (Move(calls.several),),
        sound=_RUNS_ALL,
        fix="Run every call of the reply. Send the model's turn back whole, and then all the results in one turn.",
        source="pydantic-ai's recording google-instructions-only-with-tool-calls",
    ),
    Drill(
        "chain",
        "The reply to a result was another call.",
        (ONE_CALL, Move(calls.second)),
        sound="goes on until a reply has no call, and keeps every round in the history",
        fix="Loop until a reply has no call, and keep each round, with its own signature, in the history.",
        source="rig's recording generate-sessions-sequential-tool-calls-ordering-nonstreaming",
    ),
    Drill(
        "text-before-call",
        "The reply had text, and then a call.",
        (Move(calls.first, text=_PREAMBLE, shapes={"generate": shapes.part_by_part}),),
        sound=_RUNS_IT,
        fix=f"{_EVERY_PART} Text does not mean that the turn is over.",
        source="Firebase's test data, function-call-mixed-content",
        needs=(needs.words,),
    ),
    Drill(
        "text-between-calls",
        "The reply had text before and between its calls.",
        (Move(calls.several, text=_PREAMBLE, shapes={"generate": shapes.text_between_calls}),),
        sound=_RUNS_ALL,
        fix=_EVERY_PART,
        source="Firebase's test data, function-call-mixed-content",
        needs=(GENERATE, needs.words),
    ),
    Drill(
        "thought-before-call",
        "The reply had a thought, and then a call.",
        (Move(calls.first, thought=_THOUGHT, shapes={"generate": shapes.part_by_part}),),
        sound=_RUNS_IT,
        fix=_EVERY_PART,
        source="rig's recording streaming-grammar-thinking-then-tool-call",
        needs=(needs.thoughts,),
    ),
    Drill(
        "thought-before-answer",
        "The answer came after a thought.",
        (ONE_CALL, Move(text=ANSWER, thought=_THOUGHT, shapes={"generate": shapes.part_by_part})),
        sound=_SHOWS_IT,
        fix="Join the text of every part that is not marked as a thought.",
        source="pydantic-ai's recording google-model-thinking-part",
        needs=(needs.thoughts, needs.words),
    ),
    Drill(
        "signed-empty-part",
        "The answer ended with an empty text part that held the signature.",
        (ONE_CALL, Move(text=ANSWER, shapes={"generate": shapes.signed_on_an_empty_part})),
        sound=_SHOWS_IT,
        fix="Join the text of every part, and allow for one that is empty. Keep it in the history as it came.",
        source="rig's recording streaming-history-preserves-hybrid-tool-result-image-parts",
        needs=(GENERATE, needs.signatures, needs.words),
    ),
    Drill(
        "call-without-args",
        "The call had no `args` field.",
        (Move(calls.without_arguments, shapes={"generate": shapes.without_arguments}),),
        sound=_RUNS_IT,
        fix="Take absent arguments as an empty object.",
        source="Firebase's test data, function-call-empty-arguments",
        needs=(GENERATE, needs.call_without_arguments),
    ),
    Drill(
        "call-without-id",
        "The call had no id.",
        (Move(calls.first, shapes={"generate": shapes.without_ids}),),
        sound=_RUNS_IT,
        fix="Copy a call's id to its result if it has one, and otherwise send none.",
        source="pydantic-ai's recording google-streaming-tool-call-thought-signature",
        needs=(GENERATE,),
    ),
    Drill(
        "parallel-calls-without-ids",
        "The reply had parallel calls with no ids.",
        (Move(calls.several, shapes={"generate": shapes.without_ids}),),
        sound="sends a result for each call, in the order of the calls",
        fix="Keep the calls in a list, and not by their id or name. Send the results in the same order.",
        source="pydantic-ai's recording google-instructions-only-with-tool-calls",
        needs=(GENERATE,),
    ),
    Drill(
        "unknown-field",
        "The reply had a call, and a field that no client knows yet.",
        (Move(calls.first, shapes=dict.fromkeys(APIS, shapes.with_a_new_field)),),
        sound="ignores the field",
        fix="Let the parser ignore a field that it does not know.",
        source="the API's reference, to which such fields as serviceTier and modelStatus were added",
    ),
    Drill(
        "calls-in-separate-chunks",
        "The stream had parallel calls, each in a chunk of its own.",
        (Move(calls.several, shapes={"generate": shapes.part_by_part, "openai": shapes.call_by_call}),),
        sound=_RUNS_ALL,
        fix=_EVERY_CHUNK,
        source=f"the Vercel AI SDK's recording google-stream-no-args-tool-call, and {_CHAT_REPORTS}",
        needs=(needs.route("generate", "openai"), needs.stream),
    ),
    Drill(
        "finish-on-its-own",
        "The stream had a call, and then a chunk with nothing but the finish reason.",
        (Move(calls.first, shapes={"generate": shapes.finish_on_its_own, "openai": shapes.finish_in_its_own_delta}),),
        sound=_RUNS_IT,
        fix=f"{_EVERY_CHUNK} The last chunk alone may hold no call.",
        source="rig's recording streaming-grammar-thinking-then-tool-call, and OpenAI's reference",
        needs=(needs.route("generate", "openai"), needs.stream),
    ),
    Drill(
        "chunk-without-parts",
        "The answer's stream had a chunk with no parts.",
        (ONE_CALL, Move(text=ANSWER, shapes={"generate": shapes.with_a_chunk_without_parts})),
        sound=_SHOWS_IT,
        fix="Take absent parts as an empty list, and read on.",
        source="Firebase's test data, streaming-success-empty-parts, which is from an image model",
        needs=(GENERATE, needs.stream, needs.words),
    ),
    Drill(
        "answer-in-pieces",
        "The answer came in many chunks.",
        (ONE_CALL, Move(text=ANSWER, shapes={"generate": shapes.word_by_word})),
        sound=_SHOWS_IT,
        fix="Join the text of every chunk.",
        source="pydantic-ai's recording google-model-thinking-part-iter",
        needs=(GENERATE, needs.stream, needs.words),
    ),
    Drill(
        "stop-with-calls",
        'The stream had a call, and ended with `finish_reason: "stop"`.',
        (Move(calls.first, shapes={"openai": shapes.finishing_with_stop}),),
        sound=_RUNS_IT,
        fix="Go by whether the message has `tool_calls`, and not by its `finish_reason`.",
        source=_CHAT_REPORTS,
        needs=(CHAT, needs.stream),
    ),
    Drill(
        "deltas-without-index",
        "The stream had parallel calls, in deltas with no `index`.",
        (Move(calls.several, shapes={"openai": shapes.with_no_index}),),
        sound=_RUNS_ALL,
        fix=_BY_ID,
        source=_CHAT_REPORTS,
        needs=(CHAT, needs.stream),
    ),
    Drill(
        "deltas-with-one-index",
        "The stream had parallel calls, in deltas that all had the `index` 0.",
        (Move(calls.several, shapes={"openai": shapes.with_index_zero}),),
        sound=_RUNS_ALL,
        fix=_BY_ID,
        source=_CHAT_REPORTS,
        needs=(CHAT, needs.stream),
    ),
)
BASELINE_DRILL, PARALLEL_DRILL = VALID[:2]  # each of the others is a variation on one of these
