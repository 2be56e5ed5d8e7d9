"""The objects ask the driver for nothing that CUDA 12.0 lacks, whatever headers they were built with."""

import re

import support

#: Used only where the driver has them.
OPTIONAL = {"cuFuncGetParamInfo", "cuFuncGetName", "cuModuleEnumerateFunctions", "cuModuleGetFunctionCount"}
OPTIONAL |= {"cuCtxRecordEvent"}
OPTIONAL |= {"cuGraphNodeGetDependencies_v2", "cuGraphAddDependencies_v2", "cuGraphRemoveDependencies_v2"}


class Symbols(support.Case):
    def test_every_slot_that_the_objects_use_is_in_nvidias_oldest_stub(self):
        exported = set(re.findall(r" T (\w+)", support.must("nm", "-D", self.part("stub-12.0/libcuda.so.1"))))
        listing = support.must(support.GIVEN["nm"], "-C", "--undefined-only", support.given("objects"))
        used = set(re.findall(r"cushim::api::slot_table::(cu[A-Z]\w*?)(?:_v1)?$", listing, re.MULTILINE))
        self.assertGreater(len(used), 100)
        self.assertEqual(used - exported - OPTIONAL, set())


if __name__ == "__main__":
    support.main()
