//! An upgrade that is cut off at any step can be begun again.

use super::disk::Disk;
use super::rounds;
use crate::releases::{assert_whole, copy_of_store, released};

/// The upgrade of a released store has fewer steps than this.
const STEPS: usize = 800;

#[tokio::test]
async fn an_upgrade_survives_a_kill_or_a_full_disk_at_any_step() {
    for (folder, fault) in
        released().flat_map(|it| ["KILL_AT_STEP", "FULL_AT_STEP"].map(|fault| (it.clone(), fault)))
    {
        for (round, step) in (0..).step_by((STEPS / 2 / rounds()).max(1)).enumerate() {
            let (setup, _) = Disk::under(copy_of_store(&folder));
            let setup = setup.with(fault, &step.to_string());
            let Some(refusal) = setup.try_to_start().await else {
                assert!(round > 1 && step < 2 * STEPS, "{fault} {step}");
                break;
            };
            assert!(!refusal.contains("panicked"), "{refusal}");
            assert!(fault == "KILL_AT_STEP" || refusal.contains("No space left"), "{refusal}");

            let server = setup.without("LD_PRELOAD").start().await;
            assert!(!server.setup.store.data_folder().join("store.new").exists());
            assert_whole(server, &folder).await;
        }
    }
}
