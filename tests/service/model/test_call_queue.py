import asyncio

from service.model.call_queue import CallQueue


class Calls:
    def __init__(self):
        self.queue, self.started, self.running, self.gates = CallQueue(), asyncio.Queue(), set(), {}

    def add(self, name, *, urgent):
        self.gates[name] = asyncio.Event()

        async def call():
            self.running.add(name)
            self.started.put_nowait(set(self.running))
            try:
                await self.gates[name].wait()
            finally:
                await asyncio.sleep(0)  # hanging up
                self.running.remove(name)
            return name

        return asyncio.create_task(self.queue.run(call, urgent=urgent))


def test_urgent_calls_interrupt_a_background_one_and_all_run_alone():
    async def main():
        calls = Calls()
        tasks = [calls.add(name, urgent=False) for name in ("b1", "b2")]
        assert await calls.started.get() == {"b1"}
        tasks += [calls.add(name, urgent=True) for name in ("u1", "u2")]
        for name in ("u1", "u2", "b1", "b2"):
            assert await calls.started.get() == {name}
            calls.gates[name].set()
        assert [call.result() for call in await asyncio.gather(*tasks)] == ["b1", "b2", "u1", "u2"]

    asyncio.run(asyncio.wait_for(main(), 60))


def test_a_caller_that_gives_up_hangs_up_before_the_next_call():
    async def main():
        calls = Calls()
        first, second = calls.add("u1", urgent=True), calls.add("u2", urgent=True)
        assert await calls.started.get() == {"u1"}
        first.cancel()
        assert await calls.started.get() == {"u2"}
        calls.gates["u2"].set()
        assert ((await second).result(), first.cancelled()) == ("u2", True)

    asyncio.run(asyncio.wait_for(main(), 60))
