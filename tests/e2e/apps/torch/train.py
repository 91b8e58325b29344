"""Trains one weight on all ranks. Each has other data, so they agree only if their gradients are averaged."""

import torch
import torch.distributed as distributed

distributed.init_process_group("gloo")
rank, size = distributed.get_rank(), distributed.get_world_size()
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(1, 1, bias=False))
optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
for _ in range(30):
    optimizer.zero_grad()
    ((model(torch.ones(1)) - 10.0 * rank) ** 2).sum().backward()
    optimizer.step()
# A data loader's workers pass their batches so, and Docker's default is 64 MiB.
torch.zeros(100 << 20, dtype=torch.uint8).share_memory_()
distributed.barrier()
print(f"rank {rank} of {size} learnt {model.module.weight.item():.2f}", flush=True)
