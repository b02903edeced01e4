"""Our class passes each of PyTorch's DDP tests that PyTorch's class passes here, except for those listed."""

import pytest
from pytorch_suite import ddp_tests, failure_of

EXPECTS_A_REMOVED_FAILURE = {
    "test_ddp_multiple_nested_unused_params_err_ignore_params",
    "test_ddp_multiple_nested_unused_params_error",
    "test_ddp_unused_params_rebuild_buckets_exception",
    "test_invalid_static_graph",
    "test_static_graph_api_cpu",
}
READS_THE_REDUCERS_INTERNALS = {
    "test_compute_bucket_assignment_by_size_sparse_error_with_logger",
    "test_ddp_comm_hook_logging",
    "test_ddp_control_flow_different_across_ranks",
    "test_ddp_control_flow_same_across_ranks",
    "test_ddp_logging_data_cpu",
    "test_ddp_profiling_torch_profiler",
    "test_ddp_python_error_logged",
    "test_detect_ddp_is_actually_static",
    "test_different_graph_across_ranks",
    "test_skip_all_reduce_unused_parameters",
}
USES_WHAT_IS_REFUSED = {
    "test_ddp_broadcast_buffer_via_hook",
    "test_ddp_buffer_hook_allreduce",
    "test_ddp_buffer_hook_allreduce_return_future",
    "test_ddp_native_mixed_precision_ignored_params",
}


@pytest.mark.live
def test_pytorchs_own_tests():
    names = ddp_tests()
    applicable = [name for name in names if failure_of(name, installed=False) is None]
    failures = {name: failure for name in applicable if (failure := failure_of(name, installed=True)) is not None}
    print(f"{len(names)} tests, of which PyTorch's class passes {len(applicable)}, and ours fails {len(failures)}")
    expected = (EXPECTS_A_REMOVED_FAILURE | READS_THE_REDUCERS_INTERNALS | USES_WHAT_IS_REFUSED) & set(applicable)
    assert len(applicable) > 50
    assert set(failures) == expected, "\n".join(failures[name] for name in failures.keys() - expected)
