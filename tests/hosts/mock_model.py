"""A model on loopback that speaks the protocols of Claude Code, Codex CLI, Gemini CLI and OpenClaw."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class ToolCall:
    name: str
    arguments: dict
    namespace: str | None = None
    """Codex addresses an MCP tool by namespace and name."""


class MockModel(ThreadingHTTPServer):
    """Keeps each request's body in `requests`, and answers with the next of `script`: text or a ToolCall."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def heard(self, request=-1):
        """Every string of a request, a line or more each."""
        return "\n".join(_strings(self.requests[request]))


def _strings(value):
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _strings(inner)


def _frame(data, event=None):
    return (f"event: {event}\n" if event else "") + f"data: {json.dumps(data)}\n\n"


def _chat_completions(answer, number):
    if isinstance(answer, ToolCall):
        function = {"name": answer.name, "arguments": json.dumps(answer.arguments)}
        call = {"index": 0, "id": f"call{number}", "type": "function", "function": function}
        steps = [({"role": "assistant", "tool_calls": [call]}, None), ({}, "tool_calls")]
    else:
        steps = [({"role": "assistant", "content": answer}, None), ({}, "stop")]
    chunk = {"id": f"c{number}", "object": "chat.completion.chunk", "model": "m"}
    choices = ({"index": 0, "delta": delta, "finish_reason": reason} for delta, reason in steps)
    return "".join(_frame(chunk | {"choices": [choice]}) for choice in choices) + "data: [DONE]\n\n"


def _responses(answer, number):
    if isinstance(answer, ToolCall):
        item = {"type": "function_call", "call_id": f"call{number}", "name": answer.name}
        item |= {"namespace": answer.namespace, "arguments": json.dumps(answer.arguments)}
    else:
        item = {"type": "message", "role": "assistant", "id": f"m{number}"}
        item["content"] = [{"type": "output_text", "text": answer}]
    usage = {"input_tokens": 1, "output_tokens": 1, "total_tokens": 2}
    events = [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"r{number}", "usage": usage}},
    ]
    return "".join(_frame(event, event["type"]) for event in events)


def _generate_content(answer, _number):
    if isinstance(answer, ToolCall):
        part = {"functionCall": {"name": answer.name, "args": answer.arguments}}
    else:
        part = {"text": answer}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2}
    return _frame({"candidates": [candidate], "usageMetadata": usage})


def _messages(answer, number):
    if isinstance(answer, ToolCall):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.name, "input": {}}
        delta, reason = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}, "tool_use"
    else:
        block, delta, reason = (
            {"type": "text", "text": ""},
            {"type": "text_delta", "text": answer},
            "end_turn",
        )
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    events = {
        "message_start": {"message": message | {"usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": reason}, "usage": usage},
        "message_stop": {},
    }
    return "".join(_frame({"type": event} | fields, event) for event, fields in events.items())


PROTOCOLS = {
    "/v1/messages": _messages,
    "/chat/completions": _chat_completions,
    "/responses": _responses,
    ":streamGenerateContent": _generate_content,
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        protocol = next((speak for path, speak in PROTOCOLS.items() if path in self.path), None)
        if protocol is None:
            self.send_error(404)
            return
        model = self.server
        model.requests.append(json.loads(body))
        answer = model.script.pop(0) if model.script else "mock reply"
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        self.wfile.write(protocol(answer, len(model.requests)).encode())

    def log_message(self, *_):
        """The tests read `requests` instead."""
