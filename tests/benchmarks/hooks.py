"""How long Claude Code waits for the hooks, and how often they speak: python -m tests.benchmarks.hooks"""

import json
import socket
import subprocess
import time

from tests.benchmarks.graphs import DATA, TEAM_MEMORY, read_lines
from tests.benchmarks.harness import environment, median_and_p95, print_table, run, scratch_folder
from tests.processes import COMMONPLACE, Server

RUNS = 20
START = {"hook_event_name": "SessionStart", "source": "startup", "cwd": "/src/billing"}


def prompt(text):
    return {"hook_event_name": "UserPromptSubmit", "prompt": text}


def hook(env, event, *options):
    """Its milliseconds, from before the interpreter starts, and the texts that it adds."""
    started = time.perf_counter()
    done = subprocess.run(
        [*COMMONPLACE, "hook", *options],
        env=env,
        input=json.dumps(event).encode(),
        capture_output=True,
        check=True,
    )
    milliseconds = (time.perf_counter() - started) * 1000
    context = json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"] if done.stdout else ""
    return milliseconds, [json.loads(line)["text"] for line in context.split("\n")[2:-1]]


def timings(label, env, events, *options):
    results = []
    for event in events:
        time.sleep(1)  # the last one's child may still be leaving
        results.append(hook(env, event, *options))
    milliseconds = [each for each, _ in results]
    answered = sum(bool(texts) for _, texts in results)
    return [label, median_and_p95(milliseconds), f"{max(milliseconds):.0f}", f"{answered} of {len(results)}"]


def relevance(env, url, name):
    questions = read_lines(DATA / f"{name}-questions.jsonl")
    added = [hook(env, prompt(each["question"]), "--url", url, "--seconds", "60")[1] for each in questions]
    right = sum(
        any(answer["text"] in texts for answer in each["answers"])
        for each, texts in zip(questions, added, strict=True)
    )
    return [name, len(questions), sum(map(bool, added)), right]


def main():
    prompts = [prompt(each["question"]) for each in read_lines(DATA / "team-questions.jsonl")[:RUNS]]
    with scratch_folder() as home, socket.create_server(("127.0.0.1", 0), backlog=RUNS) as silent:
        run(home, "importgraph", TEAM_MEMORY)
        run(home, "embed")
        env = environment(home)
        rows = [timings("Start, local, Postgres stopped", env, [START] * RUNS)]
        server = Server([*COMMONPLACE, "serve", "--port", "0"], env=env)
        try:
            url = server.url
            token = subprocess.check_output([*COMMONPLACE, "token", "create", "ann"], env=env, text=True)
            env |= {"MEMORY_TOKEN": token.strip()}
            quality = [relevance(env, url, name) for name in ("team", "solo")]
            rows += [
                timings("Start, local", env, [START] * RUNS),
                timings("Prompt, local", env, prompts),
                timings("Start, team server", env, [START] * RUNS, "--url", url),
                timings("Prompt, team server", env, prompts, "--url", url),
                timings(
                    "Prompt, server hangs",
                    env,
                    prompts,
                    "--url",
                    f"http://127.0.0.1:{silent.getsockname()[1]}",
                ),
            ]
        finally:
            server.stop()
    print_table(["Hook", "Median / p95 (ms)", "Slowest (ms)", "Added something"], rows)
    print_table(
        ["Questions, asked of the team's memory", "Asked", "Added something", "Added an answer"], quality
    )


if __name__ == "__main__":
    main()
