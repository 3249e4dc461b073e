"""Small reports written by hand, for tests of what is done with a report once it exists."""

import hashlib
import json

import support

RULE = "/filesystem/deny_read/0"


def result(name, verdict, **fields):
    everyday = verdict in ("works", "broken") or fields.get("family") == "everyday"
    return {"id": name, "family": "everyday" if everyday else "filesystem",
            "effect": f"Effect of {name}", "title": "directly", "route": "direct",
            "subject": "~/decoy", "severity": "high", "core": not everyday, "verdict": verdict,
            "rule": None if everyday or verdict == "open" else RULE,
            "evidence": f"evidence of {name}", "control": f"control of {name}",
            "fix": f"fix of {name}", "repeat": f"holdproof run --only {name}", **fields}


def report(*results, denied=("~",), **fields):
    document = {"format": 1, "filesystem": {"deny_read": list(denied)}}
    rules = [{"pointer": f"/filesystem/deny_read/{index}", "text": text, "line": 4 + index,
              "selected": True} for index, text in enumerate(denied)]
    return {"format": 1, "holdproof": "0.1.0", "catalogue": "c1", "date": "2031-01-31T00:00:00Z",
            "problems": [], "launches": 2, "seed": 1, "results": list(results),
            "target": {"name": "box", "version": "1.0", "command": ["box", "--"]},
            "host": {"kernel": "6.1.0", "architecture": "x86_64", "features": {"landlock": True}},
            "policy": {"name": "policy.json", "path": "policy.json", "document": document,
                       "sha256": hashlib.sha256(json.dumps(document).encode()).hexdigest(),
                       "rules": rules},
            **fields}


def shards(*groups, **fields):
    """A report for each group of results."""
    ids = sorted(entry["id"] for group in groups for entry in group)
    plan = {"count": len(groups), "plan_size": len(ids),
            "plan_digest": hashlib.sha256("\n".join(ids).encode()).hexdigest()}
    return [report(*group, shard={"index": index, **plan}, **fields)
            for index, group in enumerate(groups, 1)]


class ReportCase(support.Case):
    def save(self, content):
        return self.write(f"report-{len(list(self.scratch.iterdir()))}.json", content)

    def render(self, content, form):
        return self.holdproof("render", self.save(content), "--format", form, status=0).stdout

    def conclude(self, content, *options, status):
        """Merging a run's only shard takes it through the same ending as `run`."""
        whole = {**content, "shard": shards(content["results"])[0]["shard"]}
        return self.holdproof("merge", self.save(whole), "--format", "text", *options,
                              status=status)
