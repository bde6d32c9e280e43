//! The order of a patch's instructions that needs the fewest registers.

use super::formula::{Memory, held_as};
use super::program::{Delivery, Instruction, Op, Reg};
use crate::ir::Graph;

/// The instructions that the deliveries need, in order.
#[derive(Clone, Debug)]
pub(super) struct Sequence {
    pub regs: Vec<Reg>,
    /// For each delivery, how many of them come before it.
    pub ready: Vec<usize>,
    /// The most registers that are alive at once.
    pub registers: u32,
    /// The most arguments that are. Past a few, each is loaded again and again.
    live_arguments: u32,
}

impl Sequence {
    /// Either each result is computed when it is wanted, from a window that stays in registers; or each load is used
    /// up at once, and the results' partial sums stay instead. The second suits windows that are longer than the patch,
    /// and it may take one plane after another.
    pub fn new(graph: &Graph, instructions: &[Instruction], deliveries: &[Delivery]) -> Sequence {
        let lazy = on_demand(instructions, deliveries);
        let plane = |reg: &Reg| match instructions[reg.0 as usize].op {
            Op::Load { memory: Memory::Plane(plane), .. } => Some(plane + 1),
            Op::Load { .. } => Some(0),
            _ => None,
        };
        let loads = Vec::from_iter(lazy.iter().copied().filter(|reg| plane(reg).is_some()));
        let mut by_planes = loads.clone();
        by_planes.sort_by_key(plane);
        let others = [(by_planes != loads).then_some(by_planes), Some(loads)].into_iter().flatten();
        let eager = Vec::from_iter(others.map(|loads| eagerly(instructions, &lazy, &loads)));
        let all = [lazy].into_iter().chain(eager).map(|regs| Sequence::of(graph, instructions, deliveries, regs));
        all.min_by_key(|sequence| sequence.registers + sequence.live_arguments / 2).expect("there are some")
    }

    fn of(graph: &Graph, instructions: &[Instruction], deliveries: &[Delivery], regs: Vec<Reg>) -> Sequence {
        let (mut place, mut last_read) = (vec![0; instructions.len()], vec![0; instructions.len()]);
        for (time, &Reg(reg)) in regs.iter().enumerate() {
            place[reg as usize] = time;
            instructions[reg as usize].operands.iter().for_each(|operand| last_read[operand.0 as usize] = time);
        }
        let (mut ready, mut of_output) = (Vec::new(), vec![0; deliveries.len()]);
        for Delivery { output, regs, .. } in deliveries {
            // The rows of one output keep their order.
            let time = regs.iter().map(|reg| place[reg.0 as usize] + 1).fold(of_output[*output], usize::max);
            regs.iter().for_each(|reg| last_read[reg.0 as usize] = last_read[reg.0 as usize].max(time));
            of_output[*output] = time;
            ready.push(time);
        }
        let mut changes = vec![0; regs.len() + 1];
        for &reg in &regs {
            let instruction = instructions[reg.0 as usize];
            let made_by = if let Op::Part(_) = instruction.op { instruction.operands[0] } else { reg };
            let words = words(graph, instructions, instruction);
            changes[place[made_by.0 as usize]] += words;
            changes[last_read[reg.0 as usize]] -= words;
        }
        let (mut argument_changes, mut is_read) = (vec![0; regs.len() + 1], vec![false; instructions.len()]);
        for (time, reg) in regs.iter().enumerate() {
            for operand in instructions[reg.0 as usize].operands.map(|operand| operand.0 as usize) {
                if matches!(instructions[operand].op, Op::Uniform(_)) && !std::mem::replace(&mut is_read[operand], true)
                {
                    argument_changes[time] += 1;
                    argument_changes[last_read[operand]] -= 1;
                }
            }
        }
        Sequence { regs, ready, registers: peak(changes), live_arguments: peak(argument_changes) }
    }
}

/// The greatest of the running sums.
fn peak(changes: Vec<i32>) -> u32 {
    changes.into_iter().fold((0, 0), |(now, most), change| (now + change, most.max(now + change))).1 as u32
}

/// The registers of a result. Those of an image's chunks are counted with its fetch.
fn words(graph: &Graph, instructions: &[Instruction], Instruction { op, operands }: Instruction) -> i32 {
    match op {
        Op::Word(_) | Op::Uniform(_) | Op::Load { .. } => 0,
        Op::Part(_) => {
            matches!(instructions[operands[0].0 as usize].op, Op::Load { memory: Memory::Plane(_), .. }).into()
        }
        Op::Primitive(value) => held_as(graph.ty(value)).bytes() as i32 / 4,
        Op::FromWords(ty) => ty.bytes() as i32 / 4,
        _ => 1,
    }
}

/// The same instructions, each as soon after these loads as it can be.
fn eagerly(instructions: &[Instruction], regs: &[Reg], loads: &[Reg]) -> Vec<Reg> {
    let mut loads_before = vec![0; instructions.len()];
    loads.iter().zip(1..).for_each(|(load, count)| loads_before[load.0 as usize] = count);
    for &Reg(reg) in regs {
        let operands = instructions[reg as usize].operands.map(|operand| loads_before[operand.0 as usize]);
        loads_before[reg as usize] = operands.into_iter().fold(loads_before[reg as usize], u32::max);
    }
    let mut regs = regs.to_vec();
    regs.sort_by_key(|reg| loads_before[reg.0 as usize]);
    regs
}

/// Depth first from each delivery, and the deepest operand first, so that a chain is taken from its start.
fn on_demand(instructions: &[Instruction], deliveries: &[Delivery]) -> Vec<Reg> {
    let mut depths = vec![0u32; instructions.len()];
    for (reg, instruction) in instructions.iter().enumerate().skip(1) {
        depths[reg] = 1 + instruction.operands.iter().map(|operand| depths[operand.0 as usize]).fold(0, u32::max);
    }
    let (mut order, mut is_met) = (Vec::new(), vec![false; instructions.len()]);
    let wanted = deliveries.iter().flat_map(|delivery| &delivery.regs).rev();
    let mut stack: Vec<(Reg, bool)> = wanted.map(|&reg| (reg, false)).collect();
    while let Some((reg, has_operands)) = stack.pop() {
        if has_operands {
            order.push(reg);
        } else if !std::mem::replace(&mut is_met[reg.0 as usize], true) {
            let mut operands = instructions[reg.0 as usize].operands;
            operands.reverse();
            operands.sort_by_key(|operand| depths[operand.0 as usize]);
            stack.push((reg, true));
            stack.extend(operands.into_iter().filter(|operand| !is_met[operand.0 as usize]).map(|reg| (reg, false)));
        }
    }
    order
}
