import asyncio

from app.service.batcher import Batcher


def test_concurrent_tasks_share_a_batch_and_a_failure_stays_in_its_own():
    batches = []

    def invert(numbers):
        batches.append(numbers)
        return [1 / number for number in numbers]

    async def run():
        batcher = Batcher(invert)
        batcher.submit(8).cancel()
        return [
            await asyncio.gather(*map(batcher.submit, numbers)) for numbers in ([1, 2], [0, 1], [4])
        ]

    assert asyncio.run(run()) == [[1, 0.5], [None, None], [0.25]]
    assert batches == [[8, 1, 2], [0, 1], [4]]
