package features

fun interface Step { fun apply(value: Long): Long }

interface Named {
    val name: String get() = "unnamed"
    fun greet() = "hello, $name"
}

sealed interface Tree
data class Leaf(val value: Int) : Tree, Named
data class Fork(val left: Tree, val right: Tree) : Tree
@JvmRecord data class Point(val x: Int, val y: Double)

fun sum(tree: Tree): Int = when (tree) {
    is Leaf -> tree.value
    is Fork -> sum(tree.left) + sum(tree.right)
}

fun noted(value: Boolean) = value.also { println("evaluated") }

fun handle(error: Throwable) = println("handled ${error.message}")

fun main() {
    val tree = Fork(Leaf(1), Fork(Leaf(2), Leaf(3)))
    val offset = sum(tree)
    val step = Step { it * 2 + offset }
    val twice: (Long) -> Long = { step.apply(step.apply(it)) }
    println("$tree ${twice(1)} ${Leaf(0).greet()} ${Point(1, 2.5)} ${Point(1, 0.0).hashCode()}")
    println(sequence { yield(3u); yield(UInt.MAX_VALUE) }.map { it / 2u }.sortedWith { a, b -> b.compareTo(a) }.toList())
    try {
        assert(noted(offset < 0)) { "offset $offset" }
        assert(offset < 1)
    } catch (error: AssertionError) {
        println("failed ${error.message}")
    }
}
