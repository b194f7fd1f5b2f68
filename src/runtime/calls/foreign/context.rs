//! What a handler of the typed FFI keeps with the runtime: its state, scratch memory and tasks.

use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use smallvec::SmallVec;

use super::sys::LogicalDevice;
use crate::runtime::sync::{lock, roomy_thread};
use crate::runtime::{Device, Memory, RunState};
use crate::types::{ALIGNMENT, Result, invalid};

pub(super) type Deleter = unsafe extern "C" fn(*mut c_void);

/// An object that one stage of a handler leaves for the later ones.
pub(super) struct State {
    pub type_id: i64,
    pub object: *mut c_void,
    pub deleter: Option<Deleter>,
}

// SAFETY: the FFI lets any thread use a state.
unsafe impl Send for State {}
// SAFETY: as for `Send`.
unsafe impl Sync for State {}

impl Drop for State {
    fn drop(&mut self) {
        // SAFETY: this is the deleter of the object's type, and the object is no longer used.
        self.deleter.inspect(|deleter| unsafe { deleter(self.object) });
    }
}

/// A call that a handler wants made on some thread.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Task {
    function: unsafe extern "C" fn(*mut c_void),
    data: *mut c_void,
}

// SAFETY: a handler schedules a task so that another thread may run it.
unsafe impl Send for Task {}

/// What C knows as `XLA_FFI_InvokeContext`. It lasts for one run of a handler's stages.
pub(super) struct Context {
    pub device: Device,
    /// The minor version of the FFI that the handler was built for.
    pub version: c_int,
    pub run_id: i64,
    pub logical_device: Option<LogicalDevice>,
    pub user_data: SmallVec<[(i64, usize); 1]>,
    /// By stage.
    states: Mutex<[Option<Arc<State>>; 4]>,
    allocations: Mutex<Vec<Memory>>,
    tasks: Mutex<Tasks>,
}

#[derive(Default)]
struct Tasks {
    waiting: VecDeque<Task>,
    /// How many threads are taking tasks.
    running: usize,
    threads: Vec<JoinHandle<()>>,
}

impl Context {
    /// There is no `run` while a call is being instantiated.
    pub fn new(
        device: &Device,
        version: c_int,
        run: Option<&RunState>,
        instance: Option<Arc<State>>,
    ) -> Self {
        let states = Mutex::new([instance, None, None, None]);
        Self {
            device: device.clone(),
            version,
            run_id: run.map_or(0, RunState::run_id),
            logical_device: run.map(
                |&RunState { replica, partition, replicas, partitions, .. }| LogicalDevice {
                    replica,
                    partition,
                    replicas,
                    partitions,
                },
            ),
            user_data: run.map(|it| it.user_data.clone()).unwrap_or_default(),
            states,
            allocations: Mutex::default(),
            tasks: Mutex::default(),
        }
    }

    pub fn state(&self, stage: usize) -> Option<Arc<State>> {
        lock(&self.states).get(stage)?.clone()
    }

    pub fn set_state(&self, stage: usize, state: State) -> Result<()> {
        match lock(&self.states).get_mut(stage) {
            Some(slot @ None) => *slot = Some(Arc::new(state)),
            _ => return Err(invalid!("the state of stage {stage} cannot be set again")),
        }
        Ok(())
    }

    /// Memory that lasts until it is freed, or the context ends.
    pub fn allocate(&self, bytes: usize, alignment: usize) -> Result<*mut u8> {
        let padded = bytes.saturating_add(alignment.saturating_sub(ALIGNMENT));
        let memory = Memory::allocate(self.device.own_allocator(), padded)?;
        let data = memory.as_ptr().map_addr(|start| start.next_multiple_of(alignment.max(1)));
        lock(&self.allocations).push(memory);
        Ok(data)
    }

    pub fn free(&self, data: *mut u8) {
        let holds =
            |memory: &Memory| data.addr().wrapping_sub(memory.as_ptr().addr()) < memory.size();
        lock(&self.allocations).retain(|memory| !holds(memory));
    }

    /// A handler may block until its tasks are done, so they get threads of their own and not the
    /// pool's. The context outlives those, because [`Self::finish_tasks`] joins them.
    pub fn schedule(&'static self, task: Task) {
        let (mut tasks, limit) = (lock(&self.tasks), self.device.threads());
        tasks.waiting.push_back(task);
        if limit > 1 && tasks.running >= limit {
            return;
        }
        tasks.running += 1;
        match (limit > 1).then(|| roomy_thread("hloom-task").spawn(|| self.serve_tasks())) {
            Some(Ok(thread)) => tasks.threads.push(thread),
            _ => {
                drop(tasks);
                self.serve_tasks();
            }
        }
    }

    /// Waits for the tasks that the handler has scheduled.
    pub fn finish_tasks(&self) {
        for thread in std::iter::from_fn(|| lock(&self.tasks).threads.pop()) {
            let _ = thread.join();
        }
    }

    fn serve_tasks(&self) {
        loop {
            let mut tasks = lock(&self.tasks);
            let Some(task) = tasks.waiting.pop_front() else {
                tasks.running -= 1;
                return;
            };
            drop(tasks);
            // SAFETY: the handler scheduled this call.
            unsafe { (task.function)(task.data) };
        }
    }
}
