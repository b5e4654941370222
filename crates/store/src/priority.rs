//! For the threads whose timing the store can see.

/// Asks the kernel to run this thread before busy clients, which would otherwise show through as
/// late requests. Raising the priority needs `CAP_SYS_NICE` or `RLIMIT_NICE`.
pub fn claim_punctuality() {
    #[cfg(target_os = "linux")]
    {
        let _ = rustix::thread::set_current_timer_slack(std::num::NonZeroU64::new(1000));
        let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), -20);
    }
}
