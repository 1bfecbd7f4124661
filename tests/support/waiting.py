import asyncio
import inspect
import time


async def eventually(check, *, timeout=20.0, interval=0.05):
    """Call `check`, plain or async, until it returns something true, and return that.

    A failed assertion inside it counts as "not yet", and is raised if time runs out.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            result = check()
            if inspect.isawaitable(result):
                result = await result
            assert result, f"still {result!r} after {timeout:g} s"
            return result
        except AssertionError:
            if time.monotonic() > deadline:
                raise
        await asyncio.sleep(interval)
