"""`nanscope doctor`, and the self-test of `run`, on a driver that runs nothing."""

import os
import subprocess
import tempfile
import unittest


class SelfTest(unittest.TestCase):
    def setUp(self):
        cache = tempfile.TemporaryDirectory()
        self.addCleanup(cache.cleanup)
        self.cache = cache.name

    def nanscope(self, sm, *arguments, **variables):
        environment = os.environ | {"IDLE_DRIVER_SM": str(sm), "XDG_CACHE_HOME": self.cache, "NANSCOPE_SELF_TEST": ""}
        command = [os.environ["NANSCOPE"], *arguments]
        return subprocess.run(command, env=environment | variables, capture_output=True, text=True, timeout=60)

    def test_doctor_says_that_there_is_no_gpu(self):
        done = self.nanscope(0, "doctor")

        self.assertEqual(done.returncode, 1)
        self.assertIn("ok      driver: CUDA 12.4\n", done.stdout)
        self.assertIn("FAILED  cuInit failed: there is no device\n", done.stdout)

    def test_doctor_names_the_sanitizer_library_that_suits_the_driver(self):
        for version, forced, folder in [
            (12040, "", "cu12"),
            (12090, "", "cu12"),
            (13000, "", "cu13"),
            (13000, "12", "cu12"),
        ]:
            done = self.nanscope(0, "doctor", IDLE_DRIVER_VERSION=str(version), NANSCOPE_SANITIZER=forced)

            self.assertRegex(done.stdout, f"ok      Sanitizer: .*/{folder}/libsanitizer-public.so\n")

    def test_an_old_driver_is_named_and_not_the_self_test(self):
        cause = "the NVIDIA driver is too old: it is for CUDA 12.2, and nanscope needs driver 550 or later"

        self.assertIn(f"FAILED  {cause}\n", self.nanscope(89, "doctor", IDLE_DRIVER_VERSION="12020").stdout)
        self.assertIn(f"runs unchecked: {cause}", self.nanscope(89, "run", "true", IDLE_DRIVER_VERSION="12020").stderr)

    def test_run_blames_the_program_only_if_the_driver_works(self):
        self.assertIn("the program never used CUDA", self.nanscope(90, "run", "true").stderr)
        self.assertIn("cannot be used (cuInit failed: there is no device)", self.nanscope(0, "run", "true").stderr)
        self.assertIn("is the CUDA toolkit's stub", self.nanscope(90, "run", "true", IDLE_DRIVER_VERSION="0").stderr)

    def test_a_driver_that_attaches_and_then_fails_is_named(self):
        done = self.nanscope(0, "run", os.environ["NANSCOPE_FAKE_PROGRAM"])

        self.assertIn("cannot be used (cuInit failed: there is no device)", done.stderr)
        self.assertIn("launched no kernel", self.nanscope(90, "run", os.environ["NANSCOPE_FAKE_PROGRAM"]).stderr)

    def test_a_bad_choice_of_sanitizer_is_refused(self):
        done = self.nanscope(90, "run", "echo", "started", NANSCOPE_SANITIZER="11")

        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertIn("NANSCOPE_SANITIZER: expected 12 or 13, but got '11'", done.stderr)

    def test_doctor_names_an_unsupported_gpu(self):
        done = self.nanscope(70, "doctor")

        self.assertEqual(done.returncode, 1)
        self.assertIn("FAILED  GPU: Idle GPU 70 (sm_70) is not supported\n", done.stdout)

    def test_doctor_fails_when_nothing_is_found(self):
        done = self.nanscope(90, "doctor")

        self.assertEqual(done.returncode, 1)
        self.assertIn("FAILED  checked 0 of 11 launches\n", done.stdout)
        self.assertIn("FAILED  f32_overflow: found nothing, but expected inf in f32 (error)\n", done.stdout)

    def test_run_refuses_to_check_on_an_untested_target_each_time_that_it_fails(self):
        for _ in range(2):
            done = self.nanscope(89, "run", "--error-exitcode", "7", "echo", "started")

            self.assertEqual((done.returncode, done.stdout), (7, "started\n"))
            self.assertIn("runs unchecked: the self-test failed on Idle GPU 89 (sm_89)", done.stderr)

    def test_run_needs_no_self_test_on_the_tested_target(self):
        done = self.nanscope(90, "run", "echo", "started")

        self.assertEqual(done.stdout, "started\n")
        self.assertNotIn("self-test", done.stderr)

    def test_the_self_test_can_be_turned_off(self):
        done = self.nanscope(89, "run", "echo", "started", NANSCOPE_SELF_TEST="0")

        self.assertEqual(done.stdout, "started\n")
        self.assertNotIn("self-test", done.stderr)


if __name__ == "__main__":
    unittest.main()
