"""Environments for the tests. ``Doors`` is written as it would be for TRL."""

import asyncio
import json


class Doors:
    def reset(self, colour, **row):
        self.colour, self.opened = colour, []
        return f" It is {colour}."

    def get_reward(self):
        return float(self.opened == ["left" if self.colour == "red" else "right"])

    def go(self, way: str) -> str:
        """Go.

        Args:
            way: Which.
        """
        if way not in ("left", "right"):
            raise ValueError(f"no door is {way}")
        self.opened.append(way)
        return "ok"

    @property
    def hinges(self):
        raise AssertionError("a property is no tool, and is not read")


class Game:
    """Its tools are async, and one waits for another episode's."""

    arrived = 0

    async def reset(self):
        self.done, self.log = False, []

    async def meet(self) -> dict:
        """Wait for company."""
        Game.arrived += 1
        async with asyncio.timeout(5):
            while Game.arrived % 2:
                await asyncio.sleep(0)
        self.log.append("meet")
        return {"met": True, "where": "café"}

    async def trip(self) -> str:
        """Fail."""
        raise KeyError

    def resign(self) -> str:
        """End the game."""
        self.log.append("resign")
        self.done = True
        return "over"


def call(name, **arguments):
    return {"type": "function", "function": {"name": name, "arguments": arguments}}


def calling(*calls):
    return {"role": "assistant", "content": "", "tool_calls": list(calls)}


def jobs(count=48):
    return [{"prompt": f"Door {n}.", "colour": ["red", "blue"][n % 2]} for n in range(count)]


def example(prompt, way):
    asked, result = {"role": "user", "content": prompt}, {"role": "tool", "content": "ok"}
    done = {"role": "assistant", "content": "Done."}
    return {"messages": [asked, calling(call("go", way=way)), result, done]}


def as_openai(name, **arguments):
    function = {"name": name, "arguments": json.dumps(arguments)}
    calls = [{"id": "call_1", "type": "function", "function": function}]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return 200, {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
