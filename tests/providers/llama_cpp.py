"""A real small model behind a real llama.cpp server, and an agent that is recorded on it."""

import json
import os
import shutil
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.builders.conversations import calls
from tests.conftest import ROOT
from tests.server.process import free_port

LLAMA_SERVER = shutil.which("llama-server", path=f"{ROOT}/.venv/llama/bin{os.pathsep}{os.environ['PATH']}")
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# SmolLM2's own template has no place for tools.
TEMPLATE = """{% for m in messages %}<|im_start|>{{ 'user' if m.role == 'tool' else m.role }}
{{ m.content or '' }}{% if loop.first and tools %}
Tools: {{ tools | tojson }}
Call one as <tool_call>{"name": ..., "arguments": {...}}</tool_call>{% endif %}
{%- for c in m.tool_calls or [] %}<tool_call>
{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}
</tool_call>{% endfor %}<|im_end|>
{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


def convert(name, target):
    """conda-forge's build has no converter. This one knows models of Llama's shape with SmolLM's
    tokenizer."""
    import gguf
    from transformers import AutoModelForCausalLM, AutoTokenizer

    model, tokenizer = AutoModelForCausalLM.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    shape, writer = model.config, gguf.GGUFWriter(target, "llama")
    writer.add_context_length(shape.max_position_embeddings)
    writer.add_embedding_length(shape.hidden_size)
    writer.add_block_count(shape.num_hidden_layers)
    writer.add_feed_forward_length(shape.intermediate_size)
    writer.add_head_count(shape.num_attention_heads)
    writer.add_head_count_kv(shape.num_key_value_heads)
    writer.add_layer_norm_rms_eps(shape.rms_norm_eps)
    writer.add_rope_freq_base(shape.rope_parameters["rope_theta"])
    tokens = tokenizer.convert_ids_to_tokens(range(shape.vocab_size))
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token.startswith("<|") else 1 for token in tokens])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape.num_hidden_layers)
    for key, parameter in model.named_parameters():
        weights = parameter.detach().float().numpy()
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp interleaves the two halves of each head.
            heads = shape.num_attention_heads if "q_proj" in key else shape.num_key_value_heads
            weights = weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)
        writer.add_tensor(
            names.get_name(key, (".weight",)), weights.astype("f2") if weights.ndim > 1 else weights
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(name, folder):
    convert(name, weights := Path(folder) / "model.gguf")
    port = free_port()
    # With one slot and no reuse of an earlier prompt, a seed gives the same reply each time.
    words = [
        LLAMA_SERVER,
        "-m",
        weights,
        "--port",
        str(port),
        "--alias",
        "small",
        "--jinja",
        "-np",
        "1",
        "-c",
        "2048",
        "--no-cache-prompt",
    ]
    with (
        (weights.parent / "server.log").open("w") as log,
        subprocess.Popen(words, stdout=log, stderr=log) as process,
    ):
        try:
            while True:
                assert process.poll() is None, Path(log.name).read_text()
                with suppress(httpx.TransportError):
                    if httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success:
                        break
                time.sleep(0.1)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _tool(name, description):
    order = {
        "type": "object",
        "properties": {"order": {"type": "string", "maxLength": 12}},
        "required": ["order"],
    }
    return {"type": "function", "function": {"name": name, "description": description, "parameters": order}}


TOOLS = [_tool("refund", "Refund a broken item."), _tool("track", "Track a parcel that is late.")]
NOTES = ("The item is broken. Call refund.", "The parcel is late. Call track.")


def recorded_run(provider, seed):
    """The look-up is scripted. The call that follows it is the model's."""
    order = f"A-{4100 + seed}"
    messages = [
        {"role": "system", "content": "You help customers of a shop."},
        {"role": "user", "content": f"Please help with order {order}."},
        *calls("look_up", NOTES[seed % 2], order=order),
    ]
    request = {
        "tools": TOOLS,
        "tool_choice": "required",
        "parallel_tool_calls": False,
        "seed": seed,
        "temperature": 0.7,
        "max_tokens": 120,
    }
    said = provider.chat(request | {"messages": messages})["choices"][0]["message"]
    return request | {"id": f"run-{seed}", "model": "small", "messages": [*messages, said]}
