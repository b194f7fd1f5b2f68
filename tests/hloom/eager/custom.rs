//! Custom devices: their names, their handles, and what they can get wrong.

use hloom::builder::{Dot, Gather, Indexing};
use hloom::{ElementType::F32, Error, ErrorKind, Shape};

use super::*;

on_each_platform!(
    a_handle_knows_its_device_and_its_size,
    a_handle_prints_its_summary,
    an_unknown_dimension_cannot_be_counted,
    a_faulty_device_is_named_and_leaves_variables_alone,
    an_op_shows_its_attributes_and_its_program,
);

struct Handle(Vec<i64>);

impl CustomHandle for Handle {
    fn shape(&self) -> Result<Shape> {
        Ok(Shape::new(F32, &self.0))
    }

    fn summary(&self) -> String {
        "TestValue".into()
    }
}

type Execute = fn(&Device, Op<'_>, &[&Tensor]) -> Result<Vec<Tensor>>;

/// Leaves whatever it copies where it was.
struct Scripted(Execute);

impl CustomDevice for Scripted {
    fn copy_in(&self, _: &Device, tensor: &Tensor) -> Result<Tensor> {
        Ok(tensor.clone())
    }

    fn copy_out(&self, tensor: &Tensor, _: &Device) -> Result<Tensor> {
        Ok(tensor.clone())
    }

    fn execute(&self, device: &Device, op: Op<'_>, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        self.0(device, op, inputs)
    }
}

fn idle() -> Scripted {
    Scripted(|_, _, _| Ok(Vec::new()))
}

fn handle(rig: &Rig, dims: &[i64]) -> Tensor {
    rig.context.register(CUSTOM, idle()).unwrap().wrap(Handle(dims.into())).unwrap()
}

fn a_handle_knows_its_device_and_its_size(rig: &Rig) {
    let tensor = handle(rig, &[3]);
    let name = tensor.device().name();
    assert_eq!((name.device_type(), name.id(), tensor.count().unwrap()), ("CUSTOM", 15, 3));
    assert_eq!(tensor.custom::<Handle>().unwrap().0, [3]);
}

fn a_handle_prints_its_summary(rig: &Rig) {
    let printed = format!("TensorHandle(TestValue, shape=[3], dtype=DT_FLOAT, device={CUSTOM})");
    assert_eq!(handle(rig, &[3]).to_string(), printed);
}

fn an_unknown_dimension_cannot_be_counted(rig: &Rig) {
    assert_fails(handle(rig, &[2, Shape::UNKNOWN]).count(), &["representing varying shapes"]);
}

fn a_faulty_device_is_named_and_leaves_variables_alone(rig: &Rig) {
    let variable = rig.context.variable(&rig.floats(&[1.0])).unwrap();
    let faults: [(Execute, &str); 5] = [
        (|_, _, _| Err(Error::new(ErrorKind::Unavailable, "unplugged")), "unplugged"),
        (|_, _, _| panic!("on fire"), "on fire"),
        (|_, _, _| Ok(Vec::new()), "gave 0 results for `negate`, which has 1"),
        (|_, _, inputs| Ok(vec![inputs[0].clone(); 2]), "gave 2 results"),
        (|device, op, inputs| device.execute(op, inputs), "forward to itself"),
    ];
    for (id, (execute, cause)) in faults.into_iter().enumerate() {
        let device = rig.context.register(&format!("BAD:{id}"), Scripted(execute)).unwrap();
        let (tensor, name) = (device.wrap(Handle(vec![1])).unwrap(), device.to_string());
        assert_fails(variable.assign(&-&tensor), &[&name, cause]);
        assert_fails(variable.assign_add(&tensor), &[&name, "gave a tensor on"]);
        assert_fails(variable.read().copy_to(&device), &[&name, "gave a tensor on"]);
        assert_fails(device.pack(&[&tensor]), &["cannot pack"]);
    }
    assert_eq!(floats(&variable.read()), [1.0]);
    assert_fails(rig.first.wrap(Handle(Vec::new())), &["not a custom device"]);
}

/// Runs each op by its name and attributes, and as its program, and compares the two.
struct Rebuilding(logging::Logging, Client, Device);

impl CustomDevice for Rebuilding {
    fn copy_in(&self, device: &Device, tensor: &Tensor) -> Result<Tensor> {
        self.0.copy_in(device, tensor)
    }

    fn copy_out(&self, tensor: &Tensor, target: &Device) -> Result<Tensor> {
        self.0.copy_out(tensor, target)
    }

    fn execute(&self, _: &Device, op: Op<'_>, inputs: &[&Tensor]) -> Result<Vec<Tensor>> {
        let mut named = NamedOp::new(&op.name());
        for (name, value) in op.attributes()?.iter() {
            named = named.with_attribute(name, value.clone());
        }
        let results = self.2.execute(&named, inputs)?;
        let arrays = inputs.iter().map(|input| input.to_host()).collect::<Result<Vec<_>>>()?;
        let shapes: Vec<_> = arrays.iter().map(|array| array.shape().clone()).collect();
        assert_eq!(self.1.compile(&op.to_module(&shapes)?)?.run(&arrays)?, [results[0].to_host()?]);
        Ok(results)
    }
}

fn an_op_shows_its_attributes_and_its_program(rig: &Rig) {
    let device = Rebuilding(
        logging::Logging::new(&rig.first, |_| {}),
        rig.client.clone(),
        rig.first.clone(),
    );
    let device = rig.context.register(CUSTOM, device).unwrap();
    let x = floats_on(&device, &[1.0, 2.0]);
    assert_eq!(floats(&x.pad(0, [(1, 0)])), [0.0, 1.0, 2.0]);
    assert_eq!(x.ge(2).to_vec::<bool>().unwrap(), [false, true]);
    assert_eq!(floats(&x.dot_general(&x, &Dot::new([0], [0]), None)), [5.0]);
    let gather = Gather::new(Indexing::new([0], 1).with_collapsed([0]), [1]);
    assert_eq!(floats(&x.gather(rig.array([1], &[1i32]), &gather)), [2.0]);
}

#[test]
fn a_name_is_parsed_and_can_be_registered_once() {
    let context = Context::cpu().unwrap();
    let device = context.register("/job:worker/replica:1/task:2/device:MY_TPU:3", idle()).unwrap();
    let name = device.name();
    assert_eq!((name.job(), name.replica(), name.task()), ("worker", 1, 2));

    let device = context.register("CUSTOM:15", idle()).unwrap();
    for spelling in [CUSTOM, "/device:CUSTOM:15", "/task:0/device:CUSTOM:15"] {
        assert_eq!(context.device(spelling).unwrap(), device);
        assert_fails(context.register(spelling, idle()), &[CUSTOM, "already"]);
    }
    assert_fails(context.register("CPU:0", idle()), &["already"]);
    assert_fails(context.device("GPU:0"), &["no device", "device:GPU:0", "device:CPU:0"]);
    for (name, cause) in [
        ("", "TYPE:ID"),
        ("CUSTOM", "TYPE:ID"),
        (":0", "the type ``"),
        ("CUSTOM:-1", "the id `-1`"),
        ("CUSTOM:99999999999", "the id"),
        ("/job:localhost", "lacks"),
        ("/job:/device:A:0", "the job ``"),
        ("/task:x/device:A:0", "the task `x`"),
        ("/task:0/job:a/device:A:0", "`job:a` is out of place"),
        ("/device:A:0/", "out of place"),
    ] {
        assert_fails(context.register(name, idle()), &["not a device name", cause]);
    }
    assert_eq!(context.devices().len(), 3);
}

#[test]
fn a_custom_device_is_freed_with_its_context_and_its_last_tensor() {
    let rig = Rig::new(Platform::Cpu, ContextOptions::default());
    let (device, Log(lines)) = rig.logging(CUSTOM, &rig.first);
    let x = floats_on(&device, &[1.0]);
    drop((rig, device));
    assert_eq!((floats(&-&x), Arc::strong_count(&lines)), (vec![-1.0], 2));
    drop(x);
    assert_eq!(Arc::strong_count(&lines), 1);
}
