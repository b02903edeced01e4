"""Third-party models and trainers give the same weights as with PyTorch's class, and get no warning."""

import os
import socket

import pytest
import torch
import torch.distributed as dist
from ranks import run
from torch.nn.parallel import DistributedDataParallel as TorchDdp

import trainer_ddp

pytestmark = pytest.mark.live

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
STEPS = 22  # Past step 20, at which unused parameters are reported.


def tokens(step, rank, rows=2):
    return torch.randint(1000, 2000, (rows, 8), generator=torch.Generator().manual_seed(100 * step + rank))


def compare(scenario, shown=()):
    """`scenario(rank)` trains with `TorchDdp`, and returns the wrapper."""

    def both(rank):
        torch.manual_seed(0)
        theirs = scenario(rank)
        trainer_ddp.install(strict=True)
        torch.manual_seed(0)
        ours = scenario(rank)
        assert (type(theirs), type(ours)) == (TorchDdp, trainer_ddp.DistributedDataParallel)
        ours.check()
        torch.testing.assert_close(dict(ours.named_parameters()), dict(theirs.named_parameters()), rtol=0, atol=0)
        if rank == 0:
            torch.testing.assert_close(dict(ours.named_buffers()), dict(theirs.named_buffers()), rtol=0, atol=0)

    job = run(both, timeout=600)
    assert job.shown == list(shown), job.output


def fit(module, loss_of, rank, **options):
    model = TorchDdp(module.train(), **options)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3, momentum=0.9)
    for step in range(STEPS):
        optimizer.zero_grad()
        loss_of(model, tokens(step, rank)).backward()
        optimizer.step()
    return model


def language_loss(model, ids):
    return model(input_ids=ids, labels=ids).loss


def classifier():
    from transformers import AutoModelForSequenceClassification

    return AutoModelForSequenceClassification.from_pretrained(MINILM)


def test_bert_without_its_pooler():
    def scenario(rank):
        from transformers import BertModel

        def loss_of(model, ids):
            return model(ids).last_hidden_state[..., 0].square().mean()

        return fit(BertModel.from_pretrained(MINILM), loss_of, rank, find_unused_parameters=True)

    compare(scenario, ["note[unused-pretrained]"])


@pytest.mark.parametrize(
    ("architecture", "name"),
    [("T5ForConditionalGeneration", "google-t5/t5-small"), ("GPT2LMHeadModel", "distilbert/distilgpt2")],
)
def test_a_language_model(architecture, name):
    def scenario(rank):
        import transformers

        return fit(getattr(transformers, architecture).from_pretrained(name), language_loss, rank)

    compare(scenario)


@pytest.mark.parametrize("reentrant", [True, False])
def test_lora_with_gradient_checkpointing(reentrant):
    def scenario(rank):
        from peft import LoraConfig, get_peft_model

        base = classifier()
        base.gradient_checkpointing_enable({"use_reentrant": reentrant})
        base.enable_input_require_grads()
        module = get_peft_model(base, LoraConfig(task_type="SEQ_CLS", lora_dropout=0.1))
        return fit(module, lambda model, ids: model(input_ids=ids, labels=ids[:, 0] % 2).loss, rank)

    compare(scenario)


def test_a_resnet():
    def scenario(rank):
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file
        from torchvision.models import resnet18

        def loss_of(model, ids):
            images = torch.randn(2, 3, 64, 64, generator=torch.Generator().manual_seed(int(ids.sum())))
            return torch.nn.functional.cross_entropy(model(images), ids[:, 0] % 1000)

        module = resnet18()
        module.load_state_dict(load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")))
        return fit(module, loss_of, rank)

    compare(scenario, ["note[stateful-forward]"])


@pytest.fixture
def as_under_torchrun():
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = str(server.getsockname()[1])

    def set_variables(rank):
        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), GROUP_RANK="0", WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
        os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=port, TORCHELASTIC_RUN_ID="test", OMP_NUM_THREADS="1")

    return set_variables


def rows():
    return [{"input_ids": ids, "labels": ids[0] % 2} for ids in tokens(0, 0, rows=8 * STEPS)]


def test_hugging_faces_trainer(as_under_torchrun, tmp_path):
    def scenario(rank):
        as_under_torchrun(rank)
        from transformers import Trainer, TrainingArguments

        arguments = TrainingArguments(
            tmp_path,
            use_cpu=True,
            num_train_epochs=1,
            per_device_train_batch_size=2,
            gradient_accumulation_steps=2,
            eval_strategy="steps",
            eval_steps=10,
            save_strategy="epoch",
            report_to=[],
        )
        trainer = Trainer(classifier(), arguments, train_dataset=rows(), eval_dataset=rows()[:8])
        trainer.train()
        return trainer.model_wrapped

    compare(scenario)


def test_accelerate(as_under_torchrun):
    def scenario(rank):
        as_under_torchrun(rank)
        from accelerate import Accelerator

        accelerator = Accelerator(cpu=True, gradient_accumulation_steps=2, mixed_precision="bf16")
        module = classifier().train()
        loader = torch.utils.data.DataLoader(rows(), batch_size=2)
        model, optimizer, loader = accelerator.prepare(module, torch.optim.AdamW(module.parameters(), 1e-5), loader)
        for batch in loader:
            with accelerator.accumulate(model):
                accelerator.backward(model(**batch).loss)
                optimizer.step()
                optimizer.zero_grad()
        assert accelerator.unwrap_model(model) is module
        return model

    compare(scenario)


@pytest.mark.parametrize("automatic", [True, False])
def test_lightning(as_under_torchrun, automatic):
    def scenario(rank):
        as_under_torchrun(rank)
        import lightning

        wrappers = []

        class Classifier(lightning.LightningModule):
            def __init__(self):
                super().__init__()
                self.model = classifier().train()
                self.automatic_optimization = automatic

            def on_train_start(self):
                wrappers.append(self.trainer.strategy.model)

            def training_step(self, batch):
                loss = self.model(**batch).loss
                self.log("loss", loss, sync_dist=True)
                if automatic:
                    return loss
                self.optimizers().zero_grad()
                self.manual_backward(loss)
                self.optimizers().step()
                return None

            def validation_step(self, batch):
                self.log("validation_loss", self.model(**batch).loss, sync_dist=True)

            def configure_optimizers(self):
                return torch.optim.AdamW(self.parameters(), 1e-5)

        trainer = lightning.Trainer(
            accelerator="cpu",
            devices=2,
            strategy="ddp",
            max_epochs=1,
            accumulate_grad_batches=2 if automatic else 1,
            logger=False,
            enable_checkpointing=False,
        )
        trainer.fit(Classifier(), *(torch.utils.data.DataLoader(part, batch_size=2) for part in (rows(), rows()[:8])))
        dist.barrier()
        return wrappers[0]

    compare(scenario)
