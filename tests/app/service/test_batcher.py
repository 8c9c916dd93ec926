import asyncio

import pytest

from app.service.batcher import Batcher


def test_concurrent_tasks_share_a_batch_and_only_the_faulty_one_fails():
    batches = []

    def invert(numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def run():
        batcher = Batcher(invert)
        batcher.submit(8).cancel()
        together = await asyncio.gather(batcher.submit(1), batcher.submit(2))
        failing, sound = batcher.submit(0), batcher.submit(4)
        with pytest.raises(ZeroDivisionError):
            await failing
        return [*together, await sound]

    assert asyncio.run(run()) == [1, 0.5, 0.25]
    assert batches == [[1, 2], [0, 4], [0], [4]]
